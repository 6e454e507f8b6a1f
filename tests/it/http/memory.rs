//! `--max-memory`.

use std::thread;

use bytesize::ByteSize;
use parlance::model::{Model, Precision};
use serde_json::{Value, json};

use super::{ENOUGH, each, english, german, model_flag, other_model, recipe};
use crate::server::{Server, TINY_MODEL, id, serve_command};

/// Room for two tiny models' tokenizers, and for this many of them to be loaded.
fn room_for(models: f64) -> String {
    let model = Model::load(&TINY_MODEL.parse().unwrap(), Precision::Int8).unwrap();
    format!("--max-memory={}", 2 * model.bytes_when_open() + (models * model.bytes_when_loaded(1) as f64) as u64)
}

fn loaded(server: &Server) -> Value {
    each(&server.get("/v1/models").json(200)["models"], "loaded")
}

fn into_english(server: &Server, source: &str) -> Vec<Value> {
    server.translate(json!({"text": ["Der Arzt liest.", "La nuit tombe."], "source": source, "target": "en"}))
}

#[test]
fn models_load_on_first_use_and_take_turns_in_a_small_memory() {
    let second = other_model();
    let server = Server::tiny_with(&[&model_flag(&second, "fr-en"), &room_for(1.5)]);
    assert_eq!(loaded(&server), json!([false, false]));
    let german = into_english(&server, "de");
    assert_eq!(loaded(&server), json!([true, false]));
    let french = into_english(&server, "fr");
    assert_eq!(loaded(&server), json!([false, true]));

    thread::scope(|scope| {
        for (source, expected) in [("de", &german), ("fr", &french)].repeat(3) {
            let server = &server;
            scope.spawn(move || (0..5).for_each(|_| assert_eq!(into_english(server, source), *expected)));
        }
    });
    server.translate(json!({"text": "La nuit tombe.", "source": "fr", "target": "de"}));
    assert_eq!(loaded(&server), json!([true, false]));
}

#[test]
fn a_model_that_can_never_fit_is_refused_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let output = serve_command(folder.path()).args(["--model", TINY_MODEL, "--max-memory=1MiB"]).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && log.contains(&format!("--max-memory is {}", ByteSize::mib(1))), "{log}");
}

#[test]
fn a_job_that_cannot_fit_says_so_before_it_starts() {
    let server = Server::tiny_with(&["--quiet-seconds=0", &room_for(2.0)]);
    let automatic = server.finished(&server.upload("ward", "lang=de", german(ENOUGH)).json(201)["jobs"][0]);
    assert!(automatic["state"] == "failed" && automatic["error"].to_string().contains("--max-memory"), "{automatic}");
    server.post("/v1/jobs", json!({"domains": ["ward"]})).problem(422, "too_little_memory", "training");
    into_english(&server, "de");
}

#[test]
fn a_version_makes_way_for_another_and_comes_back_the_same() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let versions = [0, 1].map(|seed| server.train("ward", seed));
    let answers = |server: &Server| {
        let request = |version: &Value| json!({"text": english(0..3), "target": "de", "version": version["id"]});
        [0, 1, 0].map(|index| server.translate(request(&versions[index])))
    };
    let with_room = answers(&server);
    // A tiny version counts for about 4 MiB, and a tiny model for about 3.
    server.flags.push(room_for(3.0));
    server.restart();
    assert_eq!(answers(&server), with_room);
    assert!(versions.iter().all(|version| server.log().contains(&format!("unloading {}", id(version)))));
}

fn train_by(server: &Server, setting: &str, value: Value, parent: Option<&str>) -> Value {
    let mut recipe = recipe(2);
    recipe[setting] = value;
    recipe["stage"][0]["mix"][0]["learning_rate"] = json!(1e-4);
    let request = json!({"domains": ["ward"], "recipe": recipe, "from_version": parent, "activate": false});
    server.version_of(&server.queue(request))
}

#[test]
fn a_job_is_sized_by_the_version_that_it_goes_on_from() {
    let mut server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let parents = [("rank", json!(64)), ("tune", json!("all"))].map(|(setting, value)| {
        let parent = train_by(&server, setting, value.clone(), None);
        let child = train_by(&server, "rank", json!(4), Some(id(&parent)));
        assert_eq!(child["lineage"]["recipe"][setting], value);
        parent
    });

    server.flags.push(room_for(2.0));
    server.restart();
    let training_needs = |recipe: &Value, parent: Option<&str>| {
        let refusal = server.post("/v1/jobs", json!({"domains": ["ward"], "recipe": recipe, "from_version": parent}));
        let problem = refusal.problem(422, "too_little_memory", "training");
        problem["detail"].as_str().unwrap().split_once("training").unwrap().1.to_owned()
    };
    for parent in &parents {
        let needs = training_needs(&recipe(2), Some(id(parent)));
        assert_eq!(needs, training_needs(&parent["lineage"]["recipe"], None));
        assert_ne!(needs, training_needs(&recipe(2), None));
    }
}

#[test]
fn deleting_a_version_unloads_it() {
    let server = Server::tiny();
    server.add_german("ward", ENOUGH);
    let version = train_by(&server, "tune", json!("all"), None);
    server.translate(json!({"text": english(0..1), "target": "de", "version": version["id"]}));
    server.delete(&format!("/v1/versions/{}", id(&version))).json(200);
    assert!(server.log().contains(&format!("unloading {}", id(&version))));
}
