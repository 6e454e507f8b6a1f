//! The data folder by itself. `restart.rs` covers what needs a second process.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use parlance::store::{Batch, Record, Store, Table};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Note {
    name: String,
    score: f32,
}

impl Record for Note {
    const TABLE: &str = "notes";

    fn key(&self) -> String {
        self.name.clone()
    }

    fn files(&self) -> Vec<String> {
        vec![format!("{}.txt", self.name)]
    }
}

fn change(store: &Store, edit: impl FnOnce(&mut Table<Note>, &mut Batch)) -> anyhow::Result<()> {
    let original = store.load::<Note>()?;
    let (mut table, mut batch) = (original.clone(), Batch::default());
    edit(&mut table, &mut batch);
    table.stage(&original, &mut batch)?;
    store.commit(batch)
}

fn add(store: &Store, name: &str, score: f32) -> anyhow::Result<()> {
    change(store, |notes, batch| {
        notes.put(Note { name: name.into(), score });
        batch.add_file(format!("{name}.txt"), store.synced_file(name.as_bytes()).unwrap());
    })
}

fn refusal(folder: &Path) -> String {
    format!("{:#}", Store::open(folder).err().expect("the folder is refused"))
}

#[test]
fn a_file_lives_as_long_as_its_record() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    add(&store, "kept", 1.0).unwrap();
    add(&store, "removed", 2.0).unwrap();
    change(&store, |notes, _| {
        notes.get_mut("kept").unwrap().score = 3.0;
        notes.remove("removed");
    })
    .unwrap();

    let notes: Vec<Note> = store.load::<Note>().unwrap().iter().map(|note| Note::clone(note)).collect();
    assert_eq!(notes, [Note { name: "kept".into(), score: 3.0 }]);
    assert_eq!(fs::read_to_string(store.path("kept.txt")).unwrap(), "kept");
    assert!(!store.path("removed.txt").exists());
}

#[test]
fn a_record_that_would_not_load_is_not_stored() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    assert!(add(&store, "diverged", f32::NAN).is_err());
    assert_eq!(store.load::<Note>().unwrap().iter().count(), 0);
    assert!(!store.path("diverged.txt").exists());
}

#[test]
fn the_folder_is_private_and_has_one_user() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("data");
    let _store = Store::open(&folder).unwrap();
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(refusal(&folder).contains("another server"));
}

#[test]
fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("format"), "2\n").unwrap();
    assert!(refusal(folder.path()).contains("format 2"));
}

#[test]
fn files_that_are_not_ours_or_lost_their_records_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("files/letter.txt");
    fs::create_dir(folder.path().join("files")).unwrap();
    fs::write(&file, "Dear reader").unwrap();
    assert!(refusal(folder.path()).contains("other files"));

    fs::write(folder.path().join("format"), "1\n").unwrap();
    assert!(refusal(folder.path()).contains("records are missing"));
    assert!(file.exists());
}

#[test]
fn a_swept_file_is_not_missed_by_a_backup() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    add(&store, "kept", 1.0).unwrap();
    change(&store, |_, batch| batch.add_file("orphan.txt".into(), store.synced_file(b"orphan").unwrap())).unwrap();

    store.sweep(&store.load::<Note>().unwrap().files().collect()).unwrap();
    assert!(!store.path("orphan.txt").exists());
    assert_eq!(store.read_text("kept.txt").unwrap(), "kept");
    store.snapshot().unwrap().check().unwrap();
}
