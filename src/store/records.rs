//! The records as sled keeps them, and a copy in memory from which all reading is done.
//!
//! sled takes no more writes after one has failed, so the next write builds a new database from that copy.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use anyhow::{Context, ensure};

use super::{
    folder::{self, Folder},
    unless_missing,
};

/// The number of writes so far. It is also in a file, which tells when sled has silently dropped a damaged log's end.
const WRITES_KEY: &str = "writes";
/// sled is read once, at the start, so it needs next to none of its default 1 GiB.
const CACHE_BYTES: u64 = 8 << 20;

/// JSON, by key.
pub type Rows = BTreeMap<String, Arc<str>>;
/// `None` removes the key.
pub type Changes = BTreeMap<String, Option<Arc<str>>>;

pub struct Records {
    rows: Rows,
    /// `None` after a failed write.
    db: Option<sled::Db>,
    path: PathBuf,
    /// Among the drafts, so that a start clears away what a rebuild could not.
    discarded: PathBuf,
    writes: u64,
    writes_file: File,
}

impl Records {
    pub fn open(folder: &Folder) -> anyhow::Result<Self> {
        let path = folder.records();
        undo_rebuild(&path)?;
        let db = open_db(&path).context("its records cannot be opened")?;
        let mut rows = read_rows(&db).context("its records are damaged; restore it from a backup")?;
        let writes = rows.remove(WRITES_KEY).map_or(Ok(0), |writes| writes.parse())?;

        let writes_file = File::options().read(true).write(true).create(true).truncate(false).open(folder.writes())?;
        let expected = io::read_to_string(&writes_file).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0);
        ensure!(
            writes >= expected,
            "its records are damaged, and lack the last {} changes; restore it from a backup, or delete {} to go on \
             without them",
            expected - writes,
            folder.writes().display()
        );
        Ok(Self { rows, db: Some(db), path, discarded: folder.drafts().join("records"), writes, writes_file })
    }

    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    pub fn is_new(&self) -> bool {
        self.writes == 0
    }

    /// Returns once the changes are on disk. After an error they may be there too, until the next write succeeds.
    pub fn write(&mut self, changes: Changes) -> io::Result<()> {
        let db = self.db.take().map_or_else(|| self.rebuild(), Ok)?;
        let changed = changes.iter().map(|(key, value)| (key, value.as_ref()));
        self.db = Some(write_to(db, &self.path, changed, self.writes + 1)?);
        self.writes += 1;
        // It need not be synced, or even written: a count that lags raises no alarm.
        self.writes_file.write_all_at(format!("{:020}\n", self.writes).as_bytes(), 0).ok();
        for (key, value) in changes {
            match value {
                Some(value) => self.rows.insert(key, value),
                None => self.rows.remove(&key),
            };
        }
        Ok(())
    }

    /// The old database stands aside until the new one is whole.
    fn rebuild(&self) -> io::Result<sled::Db> {
        undo_rebuild(&self.path)?;
        let (parent, discarded) = (self.path.with_file_name(""), &self.discarded);
        fs::rename(&self.path, set_aside(&self.path))?;
        folder::create_private(&self.path)?;
        let rows = self.rows.iter().map(|(key, value)| (key, Some(value)));
        let db = write_to(open_db(&self.path)?, &self.path, rows, self.writes)?;
        folder::sync(&self.path)?;
        unless_missing(fs::remove_dir_all(discarded))?;
        fs::rename(set_aside(&self.path), discarded)?;
        folder::sync(&parent)?;
        fs::remove_dir_all(discarded).ok();
        tracing::info!("the records can be written again");
        Ok(db)
    }
}

fn set_aside(path: &Path) -> PathBuf {
    path.with_extension("old")
}

fn undo_rebuild(path: &Path) -> io::Result<()> {
    if !set_aside(path).exists() {
        return Ok(());
    }
    unless_missing(fs::remove_dir_all(path))?;
    fs::rename(set_aside(path), path)
}

fn open_db(path: &Path) -> io::Result<sled::Db> {
    sled::Config::new().path(path).cache_capacity(CACHE_BYTES).flush_every_ms(None).open().map_err(into_io)
}

fn read_rows(db: &sled::Db) -> anyhow::Result<Rows> {
    let row = |entry: sled::Result<(sled::IVec, sled::IVec)>| {
        let (key, value) = entry?;
        Ok((str::from_utf8(&key)?.to_owned(), str::from_utf8(&value)?.into()))
    };
    db.iter().map(row).collect()
}

/// Gives the database back if it is still of use.
fn write_to<'a>(
    db: sled::Db,
    path: &Path,
    changes: impl Iterator<Item = (&'a String, Option<&'a Arc<str>>)>,
    writes: u64,
) -> io::Result<sled::Db> {
    let mut batch = sled::Batch::default();
    batch.insert(WRITES_KEY, writes.to_string().as_bytes());
    for (key, value) in changes {
        match value {
            Some(value) => batch.insert(key.as_bytes(), value.as_bytes()),
            None => batch.remove(key.as_bytes()),
        }
    }
    match db.apply_batch(batch).and_then(|()| db.flush()).map_err(into_io).and_then(|_| sync(path)) {
        Ok(()) => Ok(db),
        Err(error) => {
            // Dropping it flushes, which after some failures waits for ever.
            thread::spawn(move || drop(db));
            Err(error)
        }
    }
}

/// sled's `flush` neither empties the drive's cache nor syncs the blob files that hold its large pages.
fn sync(path: &Path) -> io::Result<()> {
    let blobs: Vec<_> = fs::read_dir(path.join("blobs"))?.collect::<Result<_, _>>()?;
    for blob in &blobs {
        unless_missing(folder::sync(&blob.path()))?;
    }
    if !blobs.is_empty() {
        folder::sync(&path.join("blobs"))?;
    }
    File::open(path.join("db"))?.sync_data()
}

/// Unlike sled's own conversion, keeps the kind, by which callers tell a full disk.
fn into_io(error: sled::Error) -> io::Error {
    match error {
        sled::Error::Io(error) => error,
        other => io::Error::other(other),
    }
}
