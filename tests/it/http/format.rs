//! What an earlier build stored still opens. `UPDATE_FORMAT=1` remakes the fixtures, which only an unreleased format may.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use reqwest::Method;
use serde_json::{Value, json};

use super::{ENOUGH, NEVER_QUIET, each, files_under, german};
use crate::server::{Reply, Server, id};

/// The ends of the names of files that are no part of the format. A checkpoint is for one release only.
const LEFT_OUT: [&str; 4] = ["reserve", "address", ".journal", ".weights"];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn replace_folder(from: &Path, to: &Path) {
    fs::remove_dir_all(to).ok();
    for file in
        files_under(from).iter().filter(|file| !LEFT_OUT.iter().any(|name| file.to_string_lossy().ends_with(name)))
    {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

/// One record of every kind.
fn remake() {
    let mut server = Server::tiny_with(&[NEVER_QUIET]);
    let key = server.lock();
    server.upload("ward", "lang=de&adapt=false&name=notes.txt", german(ENOUGH)).json(201);
    let version = server.activate(&server.train("ward", 0));
    Reply::to(server.request(Method::PUT, "/v1/domains/ward/glossary").body("doctor,Ärztin")).json(201);
    server
        .post_bytes("/v2/glossaries", "name=a&source_lang=en&target_lang=de&entries_format=csv&entries=a,b")
        .json(201);
    let bundle = server.get(&format!("/v1/versions/{}/download", id(&version))).body;
    server.start_endless_job("ward");
    assert!(server.terminate().success());
    replace_folder(&server.data_dir(), &fixture("data"));
    fs::write(fixture("bundle.zip"), bundle).unwrap();
    fs::write(fixture("key.txt"), key).unwrap();
}

fn items(server: &Server, list: &str) -> Value {
    server.get(&format!("/v1/{list}")).json(200)["items"].clone()
}

#[test]
fn a_data_folder_and_a_bundle_of_format_1_open() {
    if env::var_os("UPDATE_FORMAT").is_some() {
        remake();
    }
    let mut server = Server::tiny();
    let imported = server.post_bytes("/v1/versions", fs::read(fixture("bundle.zip")).unwrap()).json(201);
    server.activate(&imported);
    assert_eq!(server.answer_of("ward")["version"], imported["id"]);

    server.kill();
    replace_folder(&fixture("data"), &server.data_dir());
    server.restart();
    server.get("/v1/domains").problem(401, "missing_key", "key");
    server.using(&fs::read_to_string(fixture("key.txt")).unwrap());
    let corpus = &server.domain("ward")["corpora"][0];
    assert_eq!(corpus["name"], "notes.txt");
    assert_eq!(server.get(&format!("/v1/domains/ward/corpora/{}/text", id(corpus))).text(200), german(ENOUGH));
    let answer = server.answer_of("ward");
    assert!(answer["version"] == imported["id"] && answer["text"].as_str().unwrap().contains("Ärztin"), "{answer}");
    assert_ne!(server.get(&format!("/v1/versions/{}", id(&imported))).json(200)["report"]["samples"], json!([]));
    assert_eq!(each(&server.get("/v2/glossaries").json(200)["glossaries"], "name"), json!(["a"]));
    let jobs = items(&server, "jobs");
    assert_eq!(jobs[1]["state"], "succeeded");
    assert!(server.events(&jobs[0]).any(|job| job["stage"] == "training" && job["loss_curve"][0].is_number()));
    assert_eq!(server.get("/v1/backup").status, 200);
}
