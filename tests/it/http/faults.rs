//! A fault fails the one request or job that meets it, and the server goes on once it is gone.

use std::{
    fs,
    io::{Cursor, Read},
    path::PathBuf,
};

use serde_json::{Value, json};
use zip::ZipArchive;

use super::{ENOUGH, english, german, parallel::tsv, recipe, restart::weights_file, zipped};
use crate::server::{Server, TINY_MODEL, id, serve_command};

/// Every write to a file fails while it is set, the log's and sled's included.
#[cfg(target_os = "linux")]
fn set_disk_full(server: &Server, is_full: bool) {
    let limit = libc::rlimit { rlim_cur: if is_full { 0 } else { libc::RLIM_INFINITY }, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` outlives the call, and the old limit may be null.
    let status = unsafe { libc::prlimit(server.pid(), libc::RLIMIT_FSIZE, &raw const limit, std::ptr::null_mut()) };
    assert_eq!(status, 0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_fails_changes_until_there_is_room() {
    let mut server = Server::tiny();
    let corpus = server.add_german("ward", ENOUGH);
    let version = server.activate(&server.train("ward", 0));
    let everything = |server: &Server| (server.get("/v1/domains").json(200), server.answer_of("ward"));
    for round in 0..2 {
        let before = (everything(&server), server.stored_files().len());
        set_disk_full(&server, true);
        server.upload("law", "lang=de", german(0..10)).problem(507, "disk_full", "free some space");
        server.post_bytes("/v1/domains/ward/rollback", "").problem(507, "disk_full", "full");
        server.delete(&format!("/v1/domains/ward/corpora/{}", id(&corpus))).problem(507, "disk_full", "full");
        server.get(&format!("/v1/versions/{}/download", id(&version))).problem(507, "disk_full", "full");
        assert_eq!((everything(&server), server.stored_files().len()), before);

        set_disk_full(&server, false);
        if round == 0 {
            server.add_german("ward", 400..410);
            server.train("ward", 1);
        }
        let before = everything(&server);
        server.restart();
        assert_eq!(everything(&server), before);
    }
}

fn text_file(server: &Server, corpus: &Value) -> PathBuf {
    server.data_dir().join(format!("files/{}.0.txt", id(corpus)))
}

#[test]
fn a_damaged_corpus_is_never_passed_off_as_whole() {
    let mut server = Server::tiny();
    let [damaged, _] = ["ward", "law"].map(|domain| server.add_german(domain, ENOUGH));
    server.kill();
    fs::write(text_file(&server, &damaged), german(0..399)).unwrap();
    server.restart();

    let (path, advice) = (format!("/v1/domains/ward/corpora/{}", id(&damaged)), format!("delete {}", id(&damaged)));
    server.get(&format!("{path}/text")).problem(500, "internal", &advice);
    server.get("/v1/backup").problem(500, "internal", &advice);
    server.upload("ward", "lang=en", english(0..10)).problem(500, "internal", &advice);
    let job = server.finished(&server.queue(json!({"domains": ["ward"], "recipe": recipe(5)})));
    assert!(job["state"] == "failed" && job["error"].as_str().unwrap().contains(&advice), "{job}");
    server.train("law", 0);

    server.delete(&path).json(200);
    server.add_german("ward", ENOUGH);
    server.train("ward", 0);
    assert_eq!(server.get("/v1/backup").status, 200);
}

#[test]
fn damaged_records_are_refused_before_any_file_is_swept() {
    let mut server = Server::tiny();
    server.add_german("ward", 0..10);
    let last = server.add_german("ward", 10..20);
    server.kill();
    let path = server.data_dir().join("records/db");
    let mut log = fs::read(&path).unwrap();
    let position = log.windows(id(&last).len()).position(|bytes| bytes == id(&last).as_bytes()).unwrap();
    log[position] ^= 1;
    fs::write(path, log).unwrap();

    let start = serve_command(&server.data_dir()).args(["--model", TINY_MODEL]).output().unwrap();
    let error = String::from_utf8_lossy(&start.stderr);
    assert!(!start.status.success() && error.contains("records are damaged"), "{error}");
    assert!(text_file(&server, &last).exists());

    fs::remove_file(server.data_dir().join("writes")).unwrap();
    server.restart();
    assert_eq!(server.domain("ward")["corpora"].as_array().unwrap().len(), 1);
    assert_eq!(server.get("/v1/backup").status, 200);
}

#[test]
fn an_event_stream_ends_with_its_right_to_be_there() {
    let mut server = Server::tiny_with(&[super::NEVER_QUIET]);
    let job = server.upload("ward", "lang=de", german(0..10)).json(201)["jobs"][0].clone();
    let without_key = server.events(&job);
    let admin = server.lock();
    assert!(without_key.into_iter().all(|job| job["state"] == "queued"));

    let key = server.post("/v1/keys", json!({"name": "test", "scope": "manage"})).json(201);
    let with_key = server.using(key["secret"].as_str().unwrap()).events(&job);
    let with_admin = server.using(&admin).events(&job);
    server.delete(&format!("/v1/keys/{}", id(&key))).json(200);
    server.cancel(&job);
    assert!(with_key.into_iter().all(|job| job["state"] == "queued"));
    assert_eq!(with_admin.last().unwrap()["state"], "cancelled");
}

#[test]
fn weights_that_overflow_fail_their_job() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let version = server.train("ward", 0);
    let bundle = server.get(&format!("/v1/versions/{}/download", id(&version))).body;
    server.delete(&format!("/v1/versions/{}", id(&version))).json(200);
    server.post_bytes("/v1/versions", with_huge_weights(bundle)).json(201);

    let job = server.queue(json!({"domains": ["ward"], "recipe": recipe(5), "from_version": version["id"]}));
    let job = server.finished(&job);
    assert!(job["state"] == "failed" && job["error"].is_string() && job["versions"] == json!([]), "{job}");
    server.train("ward", 0);
}

fn with_huge_weights(bundle: Vec<u8>) -> Vec<u8> {
    let mut bundle = ZipArchive::new(Cursor::new(bundle)).unwrap();
    let mut weights = Vec::new();
    bundle.by_name("adapter.safetensors").unwrap().read_to_end(&mut weights).unwrap();
    let start = 8 + u64::from_le_bytes(*weights.first_chunk().unwrap()) as usize;
    weights[start..].as_chunks_mut().0.fill(1e30_f32.to_le_bytes());
    let mut manifest: Value = serde_json::from_reader(bundle.by_name("version.json").unwrap()).unwrap();
    manifest["version"]["weights_hash"] = blake3::hash(&weights).to_string().into();
    let noise = (0..weights.len() / 32).flat_map(|n| *blake3::hash(&n.to_le_bytes()).as_bytes()).collect();
    // Without the noise, it would unpack to more than a bundle may.
    zipped([("version.json", manifest.to_string().into()), ("adapter.safetensors", weights), ("noise", noise)])
}

#[test]
fn a_damaged_name_is_not_shown() {
    let mut server = Server::tiny();
    let corpus = server.upload("ward", "lang=de&adapt=false&name=notes.txt", german(0..10)).json(201)["corpus"].clone();
    fs::write(server.data_dir().join(format!("files/{}.name", id(&corpus))), "votes.txt").unwrap();
    server.restart();
    assert_eq!(server.domain("ward")["corpora"][0]["name"], corpus["id"]);
}

#[test]
fn a_job_replaces_a_damaged_version_but_not_one_that_it_merely_cannot_read() {
    let server = Server::tiny();
    server.upload("ward", "adapt=false", tsv(1000)).json(201);
    let active = server.activate(&server.train("ward", 0));
    server.patch("/v1/domains/ward", json!({"pinned": false})).json(200);
    let passes_and_is_activated = || {
        let mut recipe = recipe(100);
        recipe["stage"][0]["mix"] = json!([{"learning_rate": 0.02, "objectives": [{"kind": "supervised"}]}]);
        let version = server.version_of(&server.queue(json!({"domains": ["ward"], "recipe": recipe})));
        let verdict = &version["report"]["goals"][0]["verdict"];
        assert_eq!(verdict["passed"], true, "{verdict}");
        version["active_for"] != json!([])
    };
    let weights = weights_file(&server, &active);
    fs::remove_file(&weights).unwrap();
    fs::create_dir(&weights).unwrap();
    assert!(!passes_and_is_activated());

    fs::remove_dir(&weights).unwrap();
    fs::write(&weights, "damaged").unwrap();
    assert!(passes_and_is_activated());
}
