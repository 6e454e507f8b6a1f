//! The README's commands, on the models that the catalog falls back to.

use std::{fs, os::unix::fs::symlink, path::Path, process::Command};

use serde_json::json;

use crate::{
    models::hub::Hub,
    server::{Server, id, isolated},
};

const README: &str = include_str!("../../README.md");
const SENTENCE: &str = "Der Imker öffnet den Bienenstock und sucht die Königin.";

fn shell_blocks() -> Vec<&'static str> {
    README.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0).collect()
}

/// Runs a block as in a built checkout, but with this server's port and data folder. Returns what it prints.
fn type_in(block: &str, server: &Server) -> String {
    let checkout = tempfile::tempdir().unwrap();
    fs::create_dir_all(checkout.path().join("target/release")).unwrap();
    symlink(env!("CARGO_BIN_EXE_parlance"), checkout.path().join("target/release/parlance")).unwrap();
    symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"), checkout.path().join("examples")).unwrap();
    let script = block.replace("localhost:8080", server.url.trim_start_matches("http://"));
    let mut shell = isolated(Command::new("bash"), &server.data_dir());
    shell.args(["-e", "-o", "pipefail", "-c", &script]).env("no_proxy", "127.0.0.1").current_dir(&checkout);
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_readmes_commands_teach_the_server_a_field() {
    let [serve, adapt, request, test] = shell_blocks()[..] else { panic!("run the README's new commands here") };
    assert_eq!(serve, "cargo run --release -- serve\n", "this is how the server below is started");
    assert!(include_str!("../../.ci/run").ends_with(test));
    let hub = Hub::start();
    ["google-t5/t5-small", "google/flan-t5-small"].into_iter().for_each(|model| hub.cache(model));
    // The job ends when it has made its passes, however busy the machine is.
    let mut server = hub.server(&["--budget-seconds=100000"]);
    assert!(server.get("/").text(200).contains("Parlance"));
    assert!(type_in(request, &server).contains("Das Haus ist klein."));

    let printed = type_in(adapt, &server);
    let (plain, adapted) = (printed.lines().next().unwrap(), printed.lines().last().unwrap());
    assert!(adapt.contains(&format!("\n# {plain}\n")), "{plain}");
    // A version's exact words depend on the kind of machine.
    assert!(["beekeeper", "queen"].iter().all(|term| adapted.contains(term)), "{printed}");

    let translate = |server: &Server| server.translate(json!({"text": SENTENCE, "target": "en", "domain": "bees"}));
    server.restart();
    assert_eq!(translate(&server)[0]["text"], adapted);
    let version = &server.get("/v1/versions").json(200)["items"][0];
    let bundle = server.get(&format!("/v1/versions/{}/download?format=bundle", id(version)));
    server.post_bytes("/v1/domains/bees/rollback", "").json(200);
    assert_eq!(translate(&server)[0]["text"], plain);

    let other = Server::start(&["--model=google/flan-t5-small"]);
    other.post_bytes("/v1/versions", bundle.body).json(201);
    other.post_bytes(&format!("/v1/versions/{}/activate", id(version)), "").json(200);
    assert_eq!(translate(&other)[0]["text"], adapted);
}
