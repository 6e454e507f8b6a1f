//! `parlance backup` and `parlance restore`.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Output,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use reqwest::Method;
use serde_json::{Value, json};

use super::{ENOUGH, contains, german, model_flag, other_model};
use crate::{
    models::hub::Hub,
    server::{Reply, Server, id},
};

fn parlance(arguments: &[&str], file: &Path, data_dir: &Path, key: Option<&str>) -> Output {
    let mut command = crate::server::parlance(data_dir);
    command.args(arguments).arg(file);
    command.envs(key.map(|key| ("PARLANCE_API_KEY", key))).output().unwrap()
}

#[track_caller]
fn succeeds(output: Output) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[track_caller]
fn fails(output: Output, cause: &str) {
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && error.contains(cause), "{error}");
}

/// Replaces the server's data folder with the backup.
fn restore(server: &mut Server, file: &Path) {
    server.kill();
    fs::remove_dir_all(server.data_dir()).unwrap();
    succeeds(parlance(&["restore"], file, &server.data_dir(), None));
    server.restart();
}

fn everything(server: &Server) -> Vec<Value> {
    let lists = ["domains", "jobs", "versions", "keys", "domains/ward/glossary"];
    let lists = lists.map(|list| server.get(&format!("/v1/{list}")).json(200));
    lists.into_iter().chain([server.answer_of("ward")]).collect()
}

#[test]
fn a_backup_restores_everything_whether_or_not_a_server_made_it() {
    let (mut server, folder) = (Server::tiny(), tempfile::tempdir().unwrap());
    let key = server.lock();
    server.add_german("ward", ENOUGH);
    server.activate(&server.train("ward", 0));
    Reply::to(server.request(Method::PUT, "/v1/domains/ward/glossary").body("doctor,Ärztin")).json(201);
    let limited = server.new_key("manage", Some(&["ward"]));
    let before = everything(&server);

    let [served, unserved] = ["served.zip", "unserved.zip"].map(|name| folder.path().join(name));
    fails(parlance(&["backup"], &served, &server.data_dir(), None), "set PARLANCE_API_KEY");
    fails(parlance(&["backup"], &served, &server.data_dir(), Some(&limited)), "not limited");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    succeeds(parlance(&["backup"], &served, &server.data_dir(), Some(&key)));
    fails(parlance(&["backup"], &served, &server.data_dir(), Some(&key)), "exists");
    assert_eq!(fs::metadata(&served).unwrap().permissions().mode() & 0o777, 0o600);
    server.kill();
    succeeds(parlance(&["backup"], &unserved, &server.data_dir(), None));

    for file in [served, unserved] {
        restore(&mut server, &file);
        assert_eq!(everything(&server), before);
    }
}

#[test]
fn a_backup_with_its_models_needs_neither_their_folder_nor_the_hub() {
    let (hub, local, folder) = (Hub::start(), other_model(), tempfile::tempdir().unwrap());
    hub.offer("tiny/t5", Ok("tests/fixtures/t5".into()));
    let mut server = hub.server(&["--threads=1", &model_flag(&local, "en-de"), "--model=tiny/t5:de-en"]);
    fs::write(local.path().join("notes.txt"), "Not part of the model").unwrap();
    server.add_german("ward", ENOUGH);
    server.activate(&server.train("ward", 0));
    let answers = |server: &Server| (server.answer_of("ward"), server.translate(json!({"text": "Ja", "target": "en"})));
    let (before, file) = (answers(&server), folder.path().join("backup.zip"));
    succeeds(parlance(&["backup", "--models"], &file, &server.data_dir(), None));
    assert!(!contains(&fs::read(&file).unwrap(), "Not part of the model"));

    drop((hub, local));
    restore(&mut server, &file);
    assert_eq!(answers(&server), before);
}

#[test]
fn a_backup_made_amid_changes_is_of_one_moment() {
    let (mut server, folder) = (Server::tiny(), tempfile::tempdir().unwrap());
    let files = ["a", "b", "c"].map(|name| folder.path().join(name));
    let (mut oldest, is_done) = (server.add_german("ward", 0..20), AtomicBool::new(false));
    thread::scope(|scope| {
        // Each corpus inherits half of its text from the one before, when that is deleted.
        scope.spawn(|| {
            for start in (10..980).step_by(10).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let newest = server.add_german("ward", start..start + 20);
                server.delete(&format!("/v1/domains/ward/corpora/{}", id(&oldest))).json(200);
                oldest = newest;
            }
        });
        let outputs = files.each_ref().map(|file| parlance(&["backup"], file, &server.data_dir(), None));
        is_done.store(true, Ordering::Relaxed);
        outputs.into_iter().for_each(succeeds);
    });
    for file in files {
        restore(&mut server, &file);
        let corpora = server.domain("ward")["corpora"].as_array().unwrap().clone();
        let text = |corpus| server.get(&format!("/v1/domains/ward/corpora/{}/text", id(corpus))).text(200);
        assert_eq!(corpora.iter().map(text).collect::<String>().lines().count(), 10 + 10 * corpora.len());
    }
}

#[test]
fn a_restore_takes_only_a_whole_backup_and_an_empty_folder() {
    let (server, folder) = (Server::tiny(), tempfile::tempdir().unwrap());
    server.add_german("ward", 0..10);
    let (file, target) = (folder.path().join("backup.zip"), folder.path().join("data"));
    fails(parlance(&["backup"], &file, &target, None), "no data folder");
    let whole = server.get("/v1/backup").body;
    fs::write(&file, &whole).unwrap();
    fails(parlance(&["restore"], &file, &server.data_dir(), None), "not empty");
    assert_eq!(server.domain("ward")["corpora"][0]["sentences"], json!(10));

    let mut changed = whole.clone();
    let sentence = german(0..1);
    changed[whole.windows(sentence.len()).position(|text| text == sentence.as_bytes()).unwrap()] ^= 1;
    let escaping = super::zipped([("format", "1".into()), ("records.json", "{}".into()), ("models/../../x", vec![])]);
    let newer = super::zipped([("format", "2".into())]);
    for (bytes, cause) in
        [(&whole[..whole.len() / 2], "not a whole"), (&changed, "damaged"), (&escaping, "outside"), (&newer, "upgrade")]
    {
        fs::write(&file, bytes).unwrap();
        fails(parlance(&["restore"], &file, &target, None), cause);
        assert!(!target.exists());
    }
}
