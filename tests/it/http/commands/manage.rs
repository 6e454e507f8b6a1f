//! `parlance domains`, `versions`, `export`, `keys` and `models`.

use serde_json::{Value, json};

use super::User;
use crate::{
    http::{each, english, german},
    models::{fixture, hub::Hub},
    server::Server,
};

fn answer_of(user: &User) -> Value {
    user.pipe(&english(0..1), "translate -s en -t de -d ward --json").json()["translations"][0].take()
}

#[test]
fn a_version_is_activated_moved_to_a_server_rolled_back_and_deleted() {
    let (user, server) = (User::alone(), Server::tiny());
    let version = user.train();
    let plain = answer_of(&user);
    assert!(user.run(&format!("versions activate {version}")).text().contains("ward"));
    let adapted = answer_of(&user);
    assert_eq!((&plain["version"], &adapted["version"]), (&Value::Null, &json!(version)));
    assert!(user.run("versions").text().lines().any(|row| row.starts_with(&version) && row.ends_with("active")));
    assert!(user.run(&format!("versions show {version}")).text().contains("It is active."));
    assert_eq!(user.run("versions list --domain other --json").json(), json!([]));

    user.run(&format!("export {version} ward.zip")).text();
    user.run(&format!("export {version} ward.zip")).fails(3, "exists");
    user.run("export nothing other.zip").fails(3, "nothing");
    assert!(!user.path("other.zip").exists());
    user.run(&format!("versions import ward.zip --url {}", server.url)).text();
    user.run(&format!("versions --url {} activate {version}", server.url)).text();
    assert_eq!(answer_of(&User::of(&server))["text"], adapted["text"]);

    user.run(&format!("export {version} whole.zip --format safetensors")).text();
    assert!(
        zip::ZipArchive::new(std::fs::File::open(user.path("whole.zip")).unwrap())
            .unwrap()
            .by_name("model.safetensors")
            .is_ok()
    );

    user.run(&format!("versions delete {version}")).fails(3, "ward");
    assert!(user.run("versions rollback ward").text().contains("the plain model  pinned"));
    assert_eq!(answer_of(&user), plain);
    assert_eq!(user.run("versions unpin ward --json").json()["pairs"][0]["pinned"], false);
    user.run(&format!("versions delete {version}")).text();
    assert!(user.run("versions").text().contains("no versions"));
}

#[test]
fn a_key_made_alone_locks_the_server_and_lists_are_whole() {
    let mut server = Server::tiny();
    let mut user = User::of(&server);
    server.kill();
    let secret = user.run("keys create admin --scope manage").text();
    server.restart();
    user.run("keys").fails(4, "set PARLANCE_API_KEY");

    user.set("PARLANCE_API_KEY", &secret);
    let narrow = user.run("keys create ward --scope translate -d ward -d law --json").json();
    assert_eq!(narrow["domains"], json!(["law", "ward"]));
    (0..100).for_each(|_| drop(server.using(secret.trim()).new_key("translate", None)));
    let list = user.run("keys list").text();
    assert_eq!(list.lines().count(), 103);
    assert!(!list.contains(secret.trim()));

    let as_ward = format!("--api-key {}", narrow["secret"].as_str().unwrap());
    user.run(&format!("models {as_ward}")).text();
    user.run(&format!("versions {as_ward}")).fails(4, "manage");
    user.run(&format!("keys delete {}", narrow["id"].as_str().unwrap())).text();
    user.run(&format!("models {as_ward}")).fails(4, "key");
}

#[test]
fn after_a_pull_a_new_data_folder_needs_no_hub() {
    let hub = Hub::start();
    hub.offer("tiny/t5", Ok(fixture("t5")));
    let user = User::with(&hub.variables());
    user.run("models pull --runtime-only").text();
    assert!(hub.asked_for().is_empty());
    user.run("models pull en-fr").fails(5, "none of the catalog's models for en-fr");
    let pulled = user.run("models pull --model tiny/t5:en-de --json").json();
    assert_eq!(each(&pulled["models"], "name"), json!(["tiny/t5"]));
    assert!(!user.path("data").exists());

    hub.asked_for();
    assert_ne!(user.pipe(&english(0..1), "translate -s en -t de --model tiny/t5:en-de").text(), "");
    assert!(hub.asked_for().is_empty());
}

#[test]
fn a_pull_of_a_pair_gets_its_reverse_too() {
    let hub = Hub::start();
    ["google-t5/t5-small", "google/flan-t5-small"].into_iter().for_each(|model| hub.cache(model));
    let pulled = User::with(&hub.variables()).run("models pull de-en --json").json();
    assert_eq!(each(&pulled["choices"], "pair"), json!(["en-de", "de-en"]));
}

#[test]
fn a_domain_is_listed_given_a_glossary_and_deleted() {
    let user = User::alone();
    let corpus = user.pipe(&german(0..30), "adapt ward - --upload-only --json").json()["upload"]["corpus"]["id"].take();
    let corpus = corpus.as_str().unwrap();
    user.save("terms.csv", "doctor,Ärztin\n");
    user.run("domains glossary ward terms.csv").text();
    assert!(answer_of(&user)["text"].as_str().unwrap().contains("Ärztin"));
    assert!(user.run("domains").text().contains("ward    30         en-de"));
    let shown = user.run("domains show ward").text();
    assert!([corpus, "the plain model", "glossary for en-de"].iter().all(|part| shown.contains(part)), "{shown}");

    user.run(&format!("domains delete ward --corpus {corpus}")).text();
    assert_eq!(user.run("domains show ward --json").json()["corpora"], json!([]));
    user.run("domains delete ward").text();
    assert_eq!(user.run("domains list --json").json(), json!([]));
}
