//! The real DeepL and LibreTranslate clients, whose tests are the scripts in tests/clients, and schemathesis.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use super::ENOUGH;
use crate::{
    install::{installed, node, run},
    server::{Server, id, setting},
};

fn in_scripts(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients").join(name)
}

fn python() -> Command {
    let python = |folder: &Path| Command::new(folder.join("venv/bin/python"));
    python(&installed("clients", &["requirements.txt"], |folder| {
        run(Command::new("python3").args(["-m", "venv", "--clear", "venv"]).current_dir(folder));
        run(python(folder).args(["-m", "pip", "install", "--requirement", "requirements.txt"]).current_dir(folder));
    }))
}

fn check(mut interpreter: Command, script: &str) {
    let mut server = Server::tiny();
    server.lock();
    server.add_german("medical", ENOUGH);
    server.activate(&server.train("medical", 0));
    run(interpreter
        .arg(in_scripts(script))
        .env("no_proxy", "127.0.0.1")
        .env("SERVER_URL", &server.url)
        .env("TRANSLATING_KEY", server.new_key("translate", None))
        .env("MEDICAL_KEY", server.new_key("translate", Some(&["medical"]))));
}

#[test]
fn deepl_for_python_works() {
    check(python(), "deepl_python.py");
}

#[test]
fn deepl_for_node_works() {
    check(node("clients"), "deepl_node.cjs");
}

#[test]
fn libretranslate_for_python_works() {
    check(python(), "libretranslate_python.py");
}

/// `SCHEMATHESIS_EXAMPLES` and `SCHEMATHESIS_SEED` make a longer run.
#[test]
fn schemathesis_finds_no_server_error_and_no_breach_of_the_spec() {
    // It would delete a stored key.
    let key = "the-key-of-the-operator";
    let (mut server, scratch) =
        (Server::tiny_with(&["--quiet-seconds=0", "--api-key", key]), tempfile::tempdir().unwrap());
    server.using(key);
    let corpus = server.add_german("ward", ENOUGH);
    let version = server.train("ward", 0);
    run(python()
        .args(["-m", "schemathesis.cli", "--config-file"])
        .arg(in_scripts("schemathesis.toml"))
        .args(["run", &format!("{}/openapi.json", server.url)])
        .args(["--max-examples", &setting("SCHEMATHESIS_EXAMPLES", 10).to_string()])
        // The stateful phase depends on how far jobs have come, so no seed would repeat it.
        .args(["--phases", "examples,coverage,fuzzing"])
        .args(["--seed", &setting("SCHEMATHESIS_SEED", 1).to_string()])
        .current_dir(scratch.path())
        .envs([("no_proxy", "127.0.0.1"), ("KEY", key), ("CORPUS", id(&corpus)), ("VERSION", id(&version))])
        .env("JOB", version["lineage"]["job"].as_str().unwrap()));
}
