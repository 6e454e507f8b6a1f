//! What survives the end of the process, however it comes.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::Command,
};

use serde_json::{Value, json};

use super::{ENOUGH, NEVER_QUIET, english, german, model_flag, other_model, recipe};
use crate::server::{Server, TINY_MODEL, id, serve_command};

pub fn weights_file(server: &Server, version: &Value) -> PathBuf {
    server.data_dir().join(format!("files/{}.safetensors", id(version)))
}

#[test]
fn everything_acknowledged_survives_a_kill_and_nothing_else() {
    let mut server = Server::tiny_with(&[NEVER_QUIET]);
    server.upload("ward", "lang=de&name=notes.txt", german(ENOUGH)).json(201);
    let version = server.activate(&server.train("ward", 0));
    let everything = |server: &Server| {
        let lists = ["/v1/domains", "/v1/jobs"].map(|path| server.get(path).json(200));
        let version = server.get(&format!("/v1/versions/{}", id(&version))).json(200);
        let details = [version["lineage"].clone(), version["report"]["samples"].clone()];
        (lists, details, server.answer_of("ward"), server.stored_files())
    };
    let before = everything(&server);
    server.kill();
    for orphan in ["files/cor_0000000000000000.txt", "drafts/half-written"] {
        fs::write(server.data_dir().join(orphan), "left by a crash").unwrap();
    }
    server.restart();
    assert_eq!(everything(&server), before);
}

#[test]
fn a_second_server_on_the_folder_is_refused() {
    let server = Server::tiny();
    let second = serve_command(&server.data_dir()).args(["--model", TINY_MODEL]).output().unwrap();
    assert!(!second.status.success());
    assert!(String::from_utf8_lossy(&second.stderr).contains("another server"));
    server.add_german("ward", 0..10);
}

#[test]
fn an_interrupted_job_gives_the_version_that_it_would_have() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let request = json!({"domains": ["ward"], "recipe": recipe(40)});
    let undisturbed = server.version_of(&server.queue(request.clone()));

    let job = server.queue(request);
    server.events(&job).find(|job| job["stage"] == "training");
    server.add_german("ward", 400..410);
    server.restart();
    let version = server.version_of(&job);
    assert_eq!(version["lineage"]["corpora"], undisturbed["lineage"]["corpora"]);
    assert!(
        fs::read(weights_file(&server, &version)).unwrap() == fs::read(weights_file(&server, &undisturbed)).unwrap()
    );
}

fn journal(server: &Server) -> PathBuf {
    server.stored_files().into_iter().find(|path| path.extension().is_some_and(|it| it == "journal")).unwrap()
}

#[test]
fn five_crashes_without_progress_fail_a_job_and_a_clean_stop_is_not_one() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let job = server.start_endless_job("ward");
    let listener = server.events(&job);
    assert!(server.terminate().success());
    assert!(listener.into_iter().all(|job| job["finished_at"].is_null()));

    // Reading this never ends, so the job gets nowhere.
    let journal = journal(&server);
    fs::remove_file(&journal).unwrap();
    assert!(Command::new("mkfifo").arg(&journal).status().unwrap().success());
    for _ in 0..5 {
        server.restart();
        assert!(server.events(&job).any(|job| job["state"] == "running"));
    }
    server.restart();
    let job = server.job(&job);
    assert_eq!(job["state"], "failed");
    assert!(job["error"].as_str().unwrap().contains("5 times"), "{job}");
}

#[test]
fn a_job_that_gets_on_outlasts_any_crashes_and_its_checkpoint_goes_with_its_text() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let job = server.start_endless_job("ward");
    let notes = |server: &Server| fs::read(journal(server)).unwrap().iter().filter(|&&byte| byte == b'\n').count();
    for _ in 0..6 {
        server.kill();
        let before = notes(&server);
        server.restart();
        assert!(server.events(&job).any(|_| notes(&server) > before + 1), "{}", server.job(&job));
    }
    assert!(server.terminate().success());
    server.restart();
    server.delete("/v1/domains/ward?force=true").json(200);
    assert!(server.terminate().success());
    assert_eq!(server.stored_files(), Vec::<PathBuf>::new());
}

#[test]
fn sigterm_lets_a_request_finish() {
    let mut server = Server::tiny_with(&[NEVER_QUIET]);
    let waiting = server.upload("law", "lang=de", german(0..10)).json(201)["jobs"][0].clone();
    let ends_when_stopping = server.events(&waiting);

    let text = german(0..10);
    let mut connection = BufReader::new(TcpStream::connect(server.url.trim_start_matches("http://")).unwrap());
    let head = "POST /v1/domains/ward/corpora?lang=de HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue";
    write!(connection.get_mut(), "{head}\r\nContent-Length: {}\r\n\r\n", text.len()).unwrap();
    let mut reply = String::new();
    connection.read_line(&mut reply).unwrap();
    assert!(reply.contains("100 Continue"), "{reply}");

    server.send_sigterm();
    ends_when_stopping.for_each(drop);
    connection.get_mut().write_all(text.as_bytes()).unwrap();
    connection.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("201 Created"), "{reply}");
    assert!(server.wait().success());
    server.restart();
    assert_eq!(server.domain("ward")["corpora"][0]["sentences"], 10);
}

#[test]
fn plain_output_is_never_passed_off_as_a_versions() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let version = server.activate(&server.train("ward", 0));
    let answer = server.answer_of("ward");
    let request = json!({"text": english(0..1), "target": "de", "domain": "ward"});

    let (model, flags) = (other_model(), server.flags.clone());
    server.flags = vec![model_flag(&model, "en-de")];
    server.restart();
    server.post("/v1/translate", request.clone()).problem(409, "model_missing", id(&version));
    assert_eq!(server.get("/v1/versions").json(200)["items"][0]["model_loaded"], false);
    assert!(server.log().contains("requests for ward/en-de will fail"));

    // The version finds its model by hash, even where another now serves the pair.
    server.flags.extend(flags);
    server.restart();
    assert_eq!(server.answer_of("ward"), answer);

    fs::write(weights_file(&server, &version), "damaged").unwrap();
    server.restart();
    server.post("/v1/translate", request).problem(500, "internal", "damaged");
    server.post_bytes("/v1/domains/ward/rollback", "").json(200);
    assert_eq!(server.answer_of("ward")["version"], Value::Null);
}
