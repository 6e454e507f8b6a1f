//! The data folder: records in sled, and the files that those records own.
//!
//! sled's log cannot be scrubbed, so users' text goes in files and never in a record.

mod backup;
mod bucket;
mod checksum;
mod draft;
mod folder;
mod records;
mod room;
mod table;

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use tempfile::NamedTempFile;

pub use backup::{Backup, Snapshot};
pub use bucket::{Bucket, BucketUrl, Fetched, Tag};
pub use draft::{Draft, SyncedFile};
use folder::Folder;
pub use folder::{FolderInUse, is_data_folder, server_of};
use records::{Changes, Records, Rows};
pub use table::{Record, Table};

pub struct Store {
    /// Held throughout a commit, so that whoever holds it finds records and files that agree.
    records: Mutex<Records>,
    /// The files of failed commits. Their records may be on disk too, until a later commit succeeds.
    strays: Mutex<Vec<String>>,
    folder: Folder,
}

/// Changes that reach the disk together or not at all.
#[derive(Default)]
pub struct Batch {
    records: Changes,
    new_files: Vec<(String, SyncedFile)>,
    dead_files: Vec<String>,
}

impl Batch {
    /// Adds a file, which a record of the same batch must list in [`Record::files`].
    pub fn add_file(&mut self, name: String, file: SyncedFile) {
        self.new_files.push((name, file));
    }
}

impl Store {
    /// Opens a data folder, or creates it, and keeps other processes out of it until dropped.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            let folder = Folder::open(path)?;
            room::check_using_reserve(&folder)?;
            let store = Self { records: Mutex::new(Records::open(&folder)?), strays: Mutex::default(), folder };
            store.mark_created()?;
            anyhow::Ok(store)
        };
        open().with_context(|| format!("cannot use the data folder {}", path.display()))
    }

    /// Makes a first write, so that lost records are not mistaken for an empty store.
    fn mark_created(&self) -> anyhow::Result<()> {
        if !self.records.lock().is_new() {
            return Ok(());
        }
        ensure!(
            fs::read_dir(self.folder.files())?.next().is_none(),
            "it holds files, but their records are missing or damaged; restore it from a backup"
        );
        self.commit(Batch::default())?;
        Ok(folder::sync(&self.folder.records())?)
    }

    /// Tells the command line, through [`server_of`], where to reach whoever holds the folder.
    pub fn announce(&self, url: &str) -> io::Result<()> {
        self.synced_file(url.as_bytes())?.rename(&self.folder.address())
    }

    /// Reads every record of one kind.
    pub fn load<R: Record>(&self) -> anyhow::Result<Table<R>> {
        let prefix = table::row_key::<R>("");
        let rows: Vec<_> =
            under(self.records.lock().rows(), &prefix).map(|(key, json)| (key.to_owned(), json.clone())).collect();
        let read = |(key, json): (String, Arc<str>)| {
            let damaged = || format!("the record {prefix}{key} is damaged");
            let mut record: R = serde_json::from_str(&json).with_context(damaged)?;
            record.read_files(self);
            Ok(record)
        };
        rows.into_iter().map(read).collect()
    }

    /// Starts a file. It vanishes unless it is committed.
    pub fn draft(&self) -> io::Result<Draft> {
        self.scratch().map(Draft::new)
    }

    /// A private place for a file that is never committed. It vanishes when dropped.
    pub fn scratch(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.folder.drafts())
    }

    /// Writes a whole file, ready for [`Batch::add_file`].
    pub fn synced_file(&self, contents: &[u8]) -> io::Result<SyncedFile> {
        let mut draft = self.draft()?;
        io::Write::write_all(&mut draft, contents)?;
        draft.sync()
    }

    /// Where a committed file lies.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.files().join(name)
    }

    /// As [`Self::path`], but reads the file first, and fails unless it is as it was committed.
    pub fn checked_path(&self, name: &str) -> anyhow::Result<PathBuf> {
        self.copy_checked(name, io::sink()).map(|()| self.path(name))
    }

    /// Fails unless the file is as it was committed.
    pub fn read(&self, name: &str) -> anyhow::Result<Vec<u8>> {
        let mut contents = Vec::new();
        self.copy_checked(name, &mut contents).map(|()| contents)
    }

    /// As [`Self::read`], for UTF-8.
    pub fn read_text(&self, name: &str) -> anyhow::Result<String> {
        Ok(String::from_utf8(self.read(name)?)?)
    }

    fn copy_checked(&self, name: &str, to: impl io::Write) -> anyhow::Result<()> {
        let (path, checksum) = (self.path(name), self.records.lock().rows().get(&checksum_key(name)).cloned());
        checksum::copy_checked(&path, &checksum.with_context(|| checksum::damaged(&path))?, to)
    }

    /// Returns once the batch is on disk. The order of the steps means that a crash can leave a file without a
    /// record, which [`Self::sweep`] removes, but never a record without its file.
    pub fn commit(&self, batch: Batch) -> anyhow::Result<()> {
        let Batch { records: mut changes, new_files, dead_files } = batch;
        let (mut records, mut strays) = (self.records.lock(), self.strays.lock());
        changes.extend(dead_files.iter().map(|name| (checksum_key(name), None)));
        if new_files.is_empty() || !dead_files.is_empty() {
            room::check_using_reserve(&self.folder)?;
        } else {
            room::check(&self.folder)?;
        }
        if !new_files.is_empty() {
            for (name, file) in new_files {
                changes.insert(checksum_key(&name), Some(file.checksum.as_str().into()));
                file.rename(&self.path(&name))?;
                strays.push(name);
            }
            folder::sync(&self.folder.files())?;
        }
        records.write(changes)?;
        let is_dead = |name: &String| !records.rows().contains_key(&checksum_key(name));
        for name in dead_files.into_iter().chain(strays.drain(..)).filter(is_dead) {
            if let Err(error) = unless_missing(fs::remove_file(self.path(&name))) {
                tracing::error!(name, %error, "cannot remove a deleted file; the next start tries again");
            }
        }
        room::renew_reserve(&self.folder);
        Ok(())
    }

    /// Removes every file but the `owned` ones, and their checksums, by which a backup would look for them.
    pub fn sweep(&self, owned: &HashSet<String>) -> anyhow::Result<()> {
        let dead_files: Vec<_> = under(self.records.lock().rows(), checksum::PREFIX)
            .filter(|(name, _)| !owned.contains(*name))
            .map(|(name, _)| name.to_owned())
            .collect();
        if !dead_files.is_empty() {
            self.commit(Batch { dead_files, ..Batch::default() })?;
        }
        for entry in fs::read_dir(self.folder.files())? {
            let entry = entry?;
            if !entry.file_name().to_str().is_some_and(|name| owned.contains(name)) {
                tracing::info!(name = %entry.file_name().display(), "removing a file that no record owns");
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

fn checksum_key(name: &str) -> String {
    format!("{}{name}", checksum::PREFIX)
}

/// The rows whose keys begin with `prefix`, by the rest of their keys.
fn under<'a>(rows: &'a Rows, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a Arc<str>)> {
    rows.range(prefix.to_owned()..).map_while(move |(key, value)| Some((key.strip_prefix(prefix)?, value)))
}

pub(crate) fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
