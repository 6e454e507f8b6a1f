//! Deleting, and what stands in its way.

use std::fs;

use serde_json::{Value, json};

use super::{ENOUGH, NEVER_QUIET, contains, each, files_under, german};
use crate::server::{Server, id};

#[test]
fn an_active_version_goes_only_by_force() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let [first, second] = [1, 2].map(|seed| server.activate(&server.train("ward", seed)));
    let path = format!("/v1/versions/{}", id(&second));
    assert_eq!(server.delete(&path).problem(409, "in_use", "force it")["dependants"], json!(["ward/en-de"]));
    assert_eq!(server.answer_of("ward")["version"], second["id"]);

    server.delete(&format!("{path}?force=true")).json(200);
    server.get(&path).problem(404, "unknown_version", id(&second));
    assert_eq!(server.answer_of("ward")["version"], first["id"]);
    assert!(!server.stored_files().iter().any(|file| file.to_str().unwrap().contains(id(&second))));
}

#[test]
fn what_a_running_job_uses_goes_only_by_force() {
    let server = Server::tiny();
    let corpus = server.add_german("ward", ENOUGH);
    server.add_german("general", 400..500);
    let compared_with = server.activate(&server.train("ward", 0));
    let job = server.start_endless_job("ward");
    server.post_bytes("/v1/domains/ward/rollback", "").json(200);

    let corpus_path = format!("/v1/domains/ward/corpora/{}", id(&corpus));
    let version_path = format!("/v1/versions/{}", id(&compared_with));
    for path in [&corpus_path, &version_path, "/v1/domains/ward", "/v1/domains/general"] {
        assert_eq!(server.delete(path).problem(409, "in_use", id(&job))["dependants"], json!([job["id"]]));
    }
    let too_late_for_the_job = server.add_german("ward", 500..510);
    server.delete(&format!("/v1/domains/ward/corpora/{}", id(&too_late_for_the_job))).json(200);
    assert_eq!(server.job(&job)["state"], "running");

    assert_eq!(server.delete(&format!("{corpus_path}?force=true")).json(200)["cancelled_jobs"], json!([job["id"]]));
    assert_eq!(server.finished(&job)["state"], "cancelled");
    server.get(&corpus_path).problem(404, "unknown_corpus", id(&corpus));
}

#[test]
fn a_queued_job_holds_on_to_its_last_text() {
    let server = Server::tiny_with(&[NEVER_QUIET]);
    let [first, last] = [0..10, 10..20].map(|numbers| server.upload("ward", "lang=de", german(numbers)).json(201));
    let delete = |upload: &Value| server.delete(&format!("/v1/domains/ward/corpora/{}", id(&upload["corpus"])));
    delete(&first).json(200);
    delete(&last).problem(409, "in_use", id(&last["jobs"][0]));
}

#[test]
fn deleted_text_leaves_the_disk_and_its_version_goes_on() {
    let server = Server::tiny();
    let corpus =
        server.upload("ward", "lang=de&adapt=false&name=Mustermann.txt", german(ENOUGH)).json(201)["corpus"].clone();
    let version = server.activate(&server.train("ward", 0));
    let answer = server.answer_of("ward");
    assert_ne!(version["report"]["samples"], json!([]));
    let is_on_disk = |text| files_under(&server.data_dir()).iter().any(|file| contains(&fs::read(file).unwrap(), text));
    let secrets = ["Mustermann", "nach dem Frühstück", "auf der Station"];
    assert_eq!(secrets.map(is_on_disk), [true; 3]);

    let deleted = server.delete(&format!("/v1/domains/ward/corpora/{}", id(&corpus))).json(200);
    assert_eq!((&deleted["versions"], &deleted["deleted_versions"]), (&json!([version["id"]]), &json!([])));
    assert_eq!(secrets.map(is_on_disk), [false; 3]);
    assert!(!secrets.iter().any(|text| server.log().contains(text)));
    assert_eq!(server.get(&format!("/v1/versions/{}", id(&version))).json(200)["report"]["samples"], json!([]));
    assert_eq!(server.answer_of("ward"), answer);

    server.delete("/v1/domains/ward?purge=true&force=true").json(200);
    server.get("/v1/domains/ward").problem(404, "unknown_domain", "ward");
    assert_eq!(each(&server.get("/v1/versions").json(200)["items"], "id"), json!([]));
    assert_eq!(server.stored_files().len(), 0);
}

#[test]
fn deleting_an_old_edition_leaves_the_new_one_whole() {
    let mut server = Server::tiny();
    let [old, new] = [0..30, 10..50].map(|numbers| server.add_german("ward", numbers));
    server.delete(&format!("/v1/domains/ward/corpora/{}", id(&old))).json(200);
    server.restart();
    let path = format!("/v1/domains/ward/corpora/{}", id(&new));
    assert_eq!(server.get(&format!("{path}/text")).text(200), german(30..50) + &german(10..30));
    let corpus = server.get(&path).json(200);
    assert_eq!((&corpus["sentences"], &corpus["dropped"]), (&json!(40), &json!({})));
    server.delete(&path).json(200);
    assert_eq!(server.stored_files().len(), 0);
}

#[test]
fn purging_a_domain_does_not_take_an_active_version_unasked() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    server.activate(&server.train("ward", 1));
    server.delete("/v1/domains/ward?purge=true").problem(409, "in_use", "ward");
    server.delete("/v1/domains/ward?purge=true&force=true").json(200);
}

#[test]
fn a_deleted_test_set_hands_down_its_sentences_as_uploads_would_keep_them() {
    let server = Server::tiny();
    let counts_after_deleting = |domain: &str, roles: &[&str], deleted: usize| {
        // Each has the same ten sentences, and one of its own.
        let upload = |(number, role): (usize, &&str)| {
            let text = german(0..10) + &german(20 + number..21 + number);
            server.upload(domain, &format!("lang=de&adapt=false&role={role}"), text).json(201)["corpus"].clone()
        };
        let corpora: Vec<_> = roles.iter().enumerate().map(upload).collect();
        server.delete(&format!("/v1/domains/{domain}/corpora/{}", id(&corpora[deleted]))).json(200);
        each(&server.domain(domain)["corpora"], "sentences")
    };
    assert_eq!(counts_after_deleting("a", &["train", "test", "train"], 1), json!([11, 1]));
    assert_eq!(counts_after_deleting("b", &["test", "train", "test"], 0), json!([11, 11]));
    assert_eq!(counts_after_deleting("c", &["test", "dev", "train"], 0), json!([11, 1]));
}

#[test]
fn a_domains_jobs_go_with_it_and_a_shared_one_with_the_last() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    server.add_german("law", ENOUGH);
    let running = server.start_endless_job("ward");
    let [_, shared] = [json!(["ward"]), json!(["law", "ward"])]
        .map(|domains| server.cancel(&server.queue(json!({"domains": domains}))));
    let mut events = server.events(&running);
    events.next();

    server.delete("/v1/domains/ward?force=true").json(200);
    assert_eq!(events.last().unwrap()["state"], "cancelled");
    assert_eq!(each(&server.get("/v1/jobs").json(200)["items"], "id"), json!([shared["id"]]));
    server.delete("/v1/domains/law").json(200);
    server.add_german("ward", 0..10);
    assert_eq!(server.get("/v1/jobs").json(200)["items"], json!([]));
}
