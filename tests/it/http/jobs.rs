//! The queue: which jobs there are, when they run, and what they read.

use serde_json::{Value, json};

use super::{ENOUGH, NEVER_QUIET, each, english, german, model_flag, other_model, recipe};
use crate::server::{Server, id};

fn automatic_job(server: &Server, query: &str, text: String) -> Value {
    server.upload("ward", query, text).json(201)["jobs"][0].clone()
}

fn time(job: &Value, field: &str) -> jiff::Timestamp {
    job[field].as_str().unwrap().parse().unwrap()
}

#[test]
fn an_upload_leads_to_a_version_that_the_gate_decides_on() {
    let server = Server::tiny_with(&["--quiet-seconds=1"]);
    let job = automatic_job(&server, "lang=de", german(ENOUGH));
    let events: Vec<_> = server.events(&job).collect();
    assert!(events.is_sorted_by_key(|event| event["progress"].as_f64()));
    let job = events.last().unwrap();
    assert_eq!((&job["progress"], &job["error"]), (&json!(1.0), &Value::Null));
    assert!(time(job, "started_at").duration_since(time(job, "created_at")).as_secs() >= 1, "the quiet period is kept");

    let version = server.version_of(job);
    let passed = version["report"]["goals"][0]["verdict"]["passed"].as_bool().unwrap();
    assert_eq!(server.answer_of("ward")["version"], if passed { version["id"].clone() } else { Value::Null });
    server.delete(&format!("/v1/jobs/{}", id(job))).problem(409, "job_finished", id(job));
    let running = server.start_endless_job("ward");
    assert!(running["state"] == "running" && running["eta_seconds"].is_number(), "{running}");
}

#[test]
fn uploads_in_a_row_make_one_job() {
    let server = Server::tiny_with(&[NEVER_QUIET]);
    let first = automatic_job(&server, "lang=de", german(0..10));
    assert_eq!(automatic_job(&server, "lang=de", german(10..20))["id"], first["id"]);
    automatic_job(&server, "lang=en&pair=de-en", english(0..10));
    let jobs = server.get("/v1/jobs").json(200)["items"].clone();
    assert_eq!(each(&jobs, "state"), json!(["queued"]));
    assert_eq!(each(&jobs[0]["scenarios"], "pair"), json!(["en-de", "de-en"]));
}

#[test]
fn uploads_during_a_job_join_one_follow_up_on_all_the_text() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let running = server.start_endless_job("ward");
    let follow_up = automatic_job(&server, "lang=de", german(500..510));
    assert_eq!(automatic_job(&server, "lang=en", english(0..100))["id"], follow_up["id"]);
    assert_eq!(server.job(&follow_up)["state"], "queued");
    assert_eq!(server.job(&running)["scenarios"][0]["scenario"], "I");
    assert_eq!(server.answer_of("ward")["version"], Value::Null);

    assert_eq!(server.cancel(&running)["state"], "cancelled");
    let version = server.version_of(&follow_up);
    assert_eq!(each(&version["lineage"]["corpora"], "id"), each(&server.domain("ward")["corpora"], "id"));
    assert_eq!(version["lineage"]["from_version"], Value::Null);
    assert_eq!(each(&server.get("/v1/versions").json(200)["items"], "id"), json!([version["id"]]));
    assert_eq!(server.cancel(&running)["versions"], json!([]));
}

#[test]
fn domains_take_turns() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    server.add_german("law", ENOUGH);
    let running = server.start_endless_job("ward");
    let [ward, law, law_again] = ["ward", "law", "law"].map(|domain| server.queue(json!({"domains": [domain]})));
    server.cancel(&running);
    let in_turn = [law, ward, law_again].map(|job| server.finished(&job));
    assert!(in_turn.iter().flat_map(|job| [time(job, "started_at"), time(job, "finished_at")]).is_sorted());
}

#[test]
fn domains_stay_apart() {
    let server = Server::tiny();
    let ward = server.add_german("ward", ENOUGH);
    let law = server.add_german("law", 400..800);
    let general = server.upload("general", "lang=en", english(0..100)).json(201)["corpus"].clone();
    let version = server.train("ward", 0);
    assert_eq!(each(&version["lineage"]["corpora"], "id"), json!([ward["id"], general["id"]]));
    assert_eq!(server.domain("ward")["pairs"][0]["scenario"], "IO");

    let job = |request| server.post("/v1/jobs", request);
    job(json!({"domains": ["ward"], "corpora": [law["id"]]})).problem(404, "unknown_corpus", id(&law));
    job(json!({"domains": ["law"], "from_version": version["id"]})).problem(422, "version_mismatch", "ward");

    server.activate(&version);
    let back_translators = |domain: &str| {
        server.upload(domain, "lang=en&adapt=false", english(100..200)).json(201);
        let job = server.queue(json!({"domains": [domain], "pairs": ["de-en"]}));
        server.version_of(&job)["lineage"]["back_translators"].clone()
    };
    assert_eq!(back_translators("law"), json!([]));
    assert_eq!(back_translators("ward"), json!([version["id"]]));
}

#[test]
fn a_job_can_name_its_corpora_and_its_start() {
    let server = Server::tiny();
    let first = server.add_german("ward", ENOUGH);
    let parent = server.train("ward", 0);
    server.upload("ward", "lang=en&adapt=false", english(0..100)).json(201);
    let chosen = server.add_german("ward", 400..800);
    let job =
        server.queue(json!({"domains": ["ward"], "corpora": [chosen["id"]], "from_version": parent["id"], "seed": 7}));
    assert_eq!(job["scenarios"][0]["scenario"], "I");
    let lineage = &server.version_of(&job)["lineage"];
    assert_eq!((&lineage["from_version"], &lineage["seed"]), (&parent["id"], &json!(7)));
    assert_eq!(each(&lineage["corpora"], "id"), json!([first["id"], chosen["id"]]));
}

#[test]
fn a_job_makes_one_version_for_each_model() {
    let second = other_model();
    let server = Server::start(&["--model=tests/fixtures/t5:en-de", &model_flag(&second, "de-en"), "--threads=1"]);
    server.add_german("law", 400..800);
    server.add_german("ward", ENOUGH);
    let job = server.queue(json!({"domains": ["law", "ward"], "pairs": ["en-de", "de-en"], "budget_seconds": 1}));
    let events: Vec<_> = server.events(&job).collect();
    assert!(events.is_sorted_by_key(|event| event["progress"].as_f64()));

    let versions = server.get("/v1/versions?domain=law").json(200)["items"].clone();
    assert_eq!(events.last().unwrap()["versions"], json!([versions[1]["id"], versions[0]["id"]]));
    let both = |pair| json!([{"domain": "law", "pair": pair}, {"domain": "ward", "pair": pair}]);
    assert_eq!(each(&versions, "serves"), json!([both("en-de"), both("de-en")]));
}

#[test]
fn a_job_that_fails_says_why_and_the_queue_goes_on() {
    let server = Server::tiny();
    let lost = server.add_german("law", ENOUGH);
    std::fs::remove_file(server.data_dir().join(format!("files/{}.0.txt", id(&lost)))).unwrap();
    let job = server.finished(&server.queue(json!({"domains": ["law"]})));
    assert_eq!((&job["state"], &job["versions"]), (&json!("failed"), &json!([])));
    assert!(job["error"].as_str().unwrap().starts_with("law/en-de: "), "{job}");
    server.version_of(&automatic_job(&server, "lang=de", german(ENOUGH)));
}

#[test]
fn a_bad_job_is_not_queued() {
    let server = Server::tiny_with(&["--max-queued-jobs=1"]);
    server.add_german("ward", ENOUGH);
    for (field, value, status, code, cause) in [
        ("domains", json!([]), 422, "invalid_field", "domains"),
        ("domains", json!(["law"]), 404, "unknown_domain", "law"),
        ("domains", json!(["general"]), 422, "invalid_field", "general"),
        ("pairs", json!(["en-ja"]), 422, "unsupported_pair", "en-ja"),
        ("budget_seconds", json!(0), 422, "invalid_field", "budget_seconds"),
        ("budget", json!(5), 422, "invalid_field", "budget"),
        ("recipe", json!("fancy"), 422, "invalid_recipe", "fancy"),
        ("recipe", json!(7), 422, "invalid_recipe", "7"),
        ("corpora", json!([]), 422, "nothing_to_adapt", "corpora"),
        ("from_version", json!("nope"), 404, "unknown_version", "nope"),
    ] {
        let mut request = json!({"domains": ["ward"]});
        request[field] = value;
        server.post("/v1/jobs", request).problem(status, code, cause);
    }
    assert_eq!(server.get("/v1/jobs").json(200)["items"], json!([]));

    server.start_endless_job("ward");
    server.queue(json!({"domains": ["ward"]}));
    let refused = server.post("/v1/jobs", json!({"domains": ["ward"]}));
    refused.problem(429, "queue_full", "limit of 1");
    assert!(refused.headers.contains_key("retry-after"));
}

#[test]
fn an_export_of_an_unknown_family_translates_but_is_not_adapted() {
    let server = Server::start(&["--model=tests/fixtures/pegasus:en-de", "--threads=1", "--quiet-seconds=0"]);
    let request =
        json!({"text": "The <b>ship</b> is in.", "target": "de", "format": "html", "glossary": {"ship": "Kahn"}});
    let translation = server.translate(request).remove(0);
    assert!(["<b>", "Kahn", "</b>"].iter().all(|part| translation["text"].as_str().unwrap().contains(part)));

    let automatic = server.finished(&server.upload("ward", "lang=de", german(ENOUGH)).json(201)["jobs"][0]);
    assert!(automatic["state"] == "failed" && automatic["error"].to_string().contains("only translate"), "{automatic}");
    server.post("/v1/jobs", json!({"domains": ["ward"]})).problem(422, "not_adaptable", "only translate");
}

#[test]
fn a_domain_keeps_its_last_hundred_finished_jobs() {
    let server = Server::tiny_with(&[NEVER_QUIET]);
    let cancelled = |domain, number: usize| {
        server.cancel(&server.upload(domain, "lang=de", german(number..number + 1)).json(201)["jobs"][0])
    };
    let of_other_domain = cancelled("law", 0);
    server.add_german("ward", 500..510);
    let shared = server.cancel(&server.queue(json!({"domains": ["law", "ward"], "recipe": recipe(1_000_000)})));
    let jobs: Vec<_> = (0..102).map(|number| cancelled("ward", number)).collect();
    server.get(&format!("/v1/jobs/{}", id(&jobs[0]))).problem(404, "unknown_job", "list the jobs");
    server.job(&jobs[1]);
    server.job(&of_other_domain);
    server.job(&shared);
}
