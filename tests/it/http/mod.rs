//! The server's behaviour, through HTTP on the tiny model. This file holds what those tests share.

mod backup;
mod bundles;
mod clients;
mod commands;
mod compat;
mod deletion;
mod exports;
mod faults;
mod format;
mod glossaries;
mod isolation;
mod jobs;
mod keys;
mod kills;
mod limits;
mod memory;
mod observation;
mod panics;
mod parallel;
mod protocol;
mod replicas;
mod restart;
mod through_english;
mod translation;
mod uploads;
mod versions;
mod web;

use std::{
    fs,
    io::{Cursor, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tempfile::TempDir;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::server::{Server, id};

/// Enough sentences for a job.
const ENOUGH: Range<usize> = 0..400;
/// Automatic jobs stay in the queue.
const NEVER_QUIET: &str = "--quiet-seconds=3600";

/// Up to 1,000 different sentences, one a line: each digit of a number picks one part.
fn sentences(numbers: Range<usize>, parts: [&str; 3]) -> String {
    let part = |place: usize, number: usize| parts[place].split('|').nth(number % 10).unwrap();
    numbers.map(|n| format!("{} {} {}.\n", part(0, n), part(1, n / 10), part(2, n / 100))).collect()
}

fn german(numbers: Range<usize>) -> String {
    sentences(
        numbers,
        [
            "Der Arzt|Die Schwester|Der Pfleger|Die Mutter|Der Vater|Das Kind|Die Lehrerin|Der Nachbar|Die Frau|Der Mann",
            "sucht die Tabletten|liest den Bericht|schreibt einen Brief|öffnet das Fenster|wechselt den Verband|\
         bringt das Essen|misst das Fieber|wäscht die Hände|trinkt das Wasser|schließt die Tür",
            "nach dem Frühstück|vor der Untersuchung|auf der Station|während der Nacht|in dem Zimmer|nach der Arbeit|\
         vor dem Schlafen|in der Küche|am frühen Morgen|auf dem Flur",
        ],
    )
}

fn english(numbers: Range<usize>) -> String {
    sentences(
        numbers,
        [
            "The doctor|The nurse|The porter|The mother|The father|The child|The teacher|The neighbour|The woman|The man",
            "looks for the tablets|reads the report|writes a letter|opens the window|changes the dressing|\
         brings the food|checks the fever|washes the dishes|drinks the water|closes the door",
            "after breakfast|before the examination|on the ward|during the night|in the room|after work|\
         before sleeping|in the kitchen|early in the morning|in the hallway",
        ],
    )
}

/// Its length does not depend on the clock.
fn recipe(steps: usize) -> Value {
    let objective = json!({"kind": "back_translation", "length_tolerance": 100});
    let stage = json!({"steps": steps, "mix": [{"learning_rate": 0.05, "objectives": [objective]}]});
    json!({"name": "test", "rank": 4, "batch_tokens": 256, "stage": [stage]})
}

/// The tiny model with one weight changed, so that it has another hash.
fn other_model() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/t5");
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        fs::copy(fixture.join(file), folder.path().join(file)).unwrap();
    }
    let path = folder.path().join("model.safetensors");
    let mut weights = fs::read(&path).unwrap();
    let lowest_byte_of_last = weights.len() - 4;
    weights[lowest_byte_of_last] ^= 1;
    fs::write(path, weights).unwrap();
    folder
}

fn model_flag(folder: &TempDir, pairs: &str) -> String {
    format!("--model={}:{pairs}", folder.path().display())
}

fn zipped<const N: usize>(files: [(&str, Vec<u8>); N]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(&contents).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

impl Server {
    /// Makes a key, and returns its secret.
    fn new_key(&self, scope: &str, domains: Option<&[&str]>) -> String {
        let key = self.post("/v1/keys", json!({"name": "test", "scope": scope, "domains": domains})).json(201);
        key["secret"].as_str().unwrap().to_owned()
    }

    /// Sends this key from now on.
    fn using(&mut self, key: &str) -> &Self {
        self.key = Some(key.to_owned());
        self
    }

    /// Makes the first key, sends it from now on, and returns it.
    fn lock(&mut self) -> String {
        let key = self.new_key("manage", None);
        self.using(&key);
        key
    }

    /// Uploads German text without queueing a job, and returns its corpus.
    fn add_german(&self, domain: &str, numbers: Range<usize>) -> Value {
        self.upload(domain, "lang=de&adapt=false", german(numbers)).json(201)["corpus"].clone()
    }

    #[track_caller]
    fn queue(&self, request: Value) -> Value {
        self.post("/v1/jobs", request).json(202)
    }

    /// Returns a new version, inactive whatever the gate makes of random weights.
    fn train(&self, domain: &str, seed: u64) -> Value {
        self.version_of(&self.queue(json!({"domains": [domain], "recipe": recipe(5), "seed": seed, "activate": false})))
    }

    /// Returns a job that has planned, and will run until it is stopped.
    fn start_endless_job(&self, domain: &str) -> Value {
        let job = self.queue(json!({"domains": [domain], "recipe": recipe(1_000_000)}));
        self.events(&job).find(|job| job["stage"] == "training").expect("the job gets as far as training")
    }

    fn job(&self, job: &Value) -> Value {
        self.get(&format!("/v1/jobs/{}", id(job))).json(200)
    }

    fn cancel(&self, job: &Value) -> Value {
        self.delete(&format!("/v1/jobs/{}", id(job))).json(200)
    }

    fn activate(&self, version: &Value) -> Value {
        self.post_bytes(&format!("/v1/versions/{}/activate", id(version)), "").json(200)
    }

    fn domain(&self, name: &str) -> Value {
        self.get(&format!("/v1/domains/{name}")).json(200)
    }

    /// One sentence's translation into German for a domain.
    fn answer_of(&self, domain: &str) -> Value {
        self.translate(json!({"text": english(0..1), "target": "de", "domain": domain})).remove(0)
    }

    /// Every file in the data folder but sled's own and the format file.
    fn stored_files(&self) -> Vec<PathBuf> {
        ["files", "drafts"].iter().flat_map(|folder| files_under(&self.data_dir().join(folder))).collect()
    }

    #[track_caller]
    fn assert_stores_nothing(&self) {
        for list in ["domains", "jobs", "versions"] {
            assert_eq!(self.get(&format!("/v1/{list}")).json(200), json!({"items": [], "next": null}));
        }
        assert_eq!(self.stored_files(), Vec::<PathBuf>::new());
    }
}
