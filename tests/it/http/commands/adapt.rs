//! `parlance adapt`.

use std::{
    io::{BufRead, BufReader},
    process::Child,
};

use serde_json::{Value, json};

use super::{Ran, User};
use crate::{
    http::{ENOUGH, each, english, german},
    server::{Server, signal},
};

/// Returns once the command says that it trains.
fn start_endless_job(user: &User) -> Child {
    user.save("ward.txt", german(ENOUGH));
    user.save_recipe("endless.toml", 1_000_000);
    let mut child = user.start("adapt ward ward.txt --recipe endless.toml");
    let mut lines = BufReader::with_capacity(1, child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("training")));
    child
}

#[test]
fn a_folder_becomes_one_job_and_a_blocked_version_has_its_own_exit_code() {
    let user = User::alone();
    user.save("leaflets/a.txt", german(0..30));
    user.save("leaflets/more/b.txt", german(20..40));
    user.save("leaflets/logo\x1b[2J.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01");
    user.save("leaflets/.git/notes.txt", german(40..50));
    user.save_recipe("short.toml", 5);

    let said = user.run("adapt ward leaflets --recipe short.toml").fails(6, "the gate blocked the version for en-de");
    for part in
        ["Kept 40 sentences in de, and dropped 10 (duplicate)", "Left out", "[2J.png", "too little held-out text"]
    {
        assert!(said.contains(part), "{part} is not in {said}");
    }
    assert!(!said.contains('\x1b'));
    let versions = user.run("versions --json").json();
    assert_eq!(each(&versions, "active_for"), json!([[]]));
    assert!(said.contains(&format!("parlance versions activate {}", versions[0]["id"].as_str().unwrap())), "{said}");
}

#[test]
fn its_flags_reach_the_upload_and_the_job() {
    let server = Server::tiny();
    let user = User::of(&server);
    user.save("ward.csv", german(ENOUGH).lines().fold("id,body\n".to_owned(), |rows, line| rows + "1," + line + "\n"));
    user.save("general.txt", english(0..50));
    user.save("test.txt", german(900..910));
    for stored_only in ["general general.txt", "ward test.txt --role test", "ward ward.csv --column body --upload-only"]
    {
        assert_eq!(user.run(&format!("adapt {stored_only} --json")).json()["job"], Value::Null);
    }
    assert_eq!(each(&server.domain("ward")["corpora"], "role"), json!(["test", "train"]));
    assert_eq!(server.get("/v1/jobs").json(200)["items"], json!([]));

    let ran = user.run("adapt ward --pair de-en --seed 7 --budget-seconds 2 --no-activate --json");
    let outcome: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(outcome["job"], server.job(&outcome["job"]));
    assert_eq!((&outcome["job"]["seed"], &outcome["job"]["budget_seconds"]), (&json!(7), &json!(2)));
    assert_eq!(outcome["versions"][0]["serves"], json!([{"domain": "ward", "pair": "de-en"}]));
}

#[test]
fn bad_input_is_refused_and_stores_nothing() {
    let server = Server::tiny();
    let user = User::of(&server);
    user.save("ward.txt", german(ENOUGH));
    user.save("empty.txt", "");
    user.run("adapt ward ward.txt missing.txt").fails(3, "missing.txt");
    user.run("adapt ward ward.txt empty.txt").fails(3, "empty.txt");
    user.run("adapt ward ward.txt --lang en").fails(3, "de");
    user.run("adapt ward ward.txt --recipe missing.toml").fails(3, "missing.toml");
    user.run("adapt ward ward.txt --recipe missing").fails(3, "no recipe named");
    user.run("adapt ward ward.txt --from-version missing").fails(3, "missing");
    user.run("adapt ward ward.txt --role test --seed 1").fails(2, "only stores text");
    user.run("adapt ward.txt ward.txt").fails(2, "that is a file");
    user.run("adapt ../ward ward.txt").fails(2, "cannot name a domain");
    server.assert_stores_nothing();
}

#[test]
fn ctrl_c_cancels_the_job() {
    let server = Server::tiny();
    for user in [User::alone(), User::of(&server)] {
        let child = start_endless_job(&user);
        signal(&child, "INT");
        Ran::of(child).fails(130, "is cancelled");
        // An endless job that was left in the queue would come first.
        user.train();
    }
    assert_eq!(each(&server.get("/v1/jobs").json(200)["items"], "state"), json!(["succeeded", "cancelled"]));
}

#[test]
fn it_says_when_the_server_stops_under_it() {
    let mut server = Server::tiny();
    let user = User::of(&server);
    let child = start_endless_job(&user);
    server.terminate();
    Ran::of(child).fails(5, "goes on when it starts again");
}

#[test]
fn the_job_of_a_command_that_was_killed_can_be_cancelled() {
    let user = User::alone();
    let mut child = start_endless_job(&user);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(user.run("jobs").text().contains("ward en-de  queued"));
    let job = user.run("jobs list --json").json()[0]["id"].as_str().unwrap().to_owned();
    assert_eq!(user.run(&format!("jobs cancel {job} --json")).json()["state"], "cancelled");
    user.train();
}
