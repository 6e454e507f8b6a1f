//! The layout, lock and format version of a data folder.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

use super::unless_missing;

pub const FORMAT: u32 = 1;
/// Holds the format version, and doubles as the lock.
const FORMAT_FILE: &str = "format";
const ADDRESS_FILE: &str = "address";

#[derive(Debug, thiserror::Error)]
#[error("another server or command is using it; stop that one, or set --data-dir")]
pub struct FolderInUse;

pub struct Folder {
    root: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        fs::create_dir_all(root)?;
        ensure!(
            is_empty(root)? || is_data_folder(root),
            "it holds other files; name an empty or new folder with --data-dir"
        );
        let mut lock = File::options().read(true).append(true).create(true).open(root.join(FORMAT_FILE))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(FolderInUse),
            other => other?,
        }
        check_format(&mut lock)?;

        let folder = Self { root: root.to_owned(), _lock: lock };
        // A mounted volume may belong to someone else. The folders inside it are private either way.
        if let Err(error) = make_private(root) {
            tracing::warn!(%error, "cannot restrict the data folder to its owner");
        }
        unless_missing(fs::remove_file(folder.address()))?;
        unless_missing(fs::remove_dir_all(folder.drafts()))?;
        for inner in [folder.records(), folder.files(), folder.drafts()] {
            create_private(&inner)?;
        }
        sync(root)?;
        Ok(folder)
    }

    pub fn records(&self) -> PathBuf {
        self.root.join("records")
    }

    pub fn files(&self) -> PathBuf {
        self.root.join("files")
    }

    pub fn drafts(&self) -> PathBuf {
        self.root.join("drafts")
    }

    pub fn models(&self) -> PathBuf {
        self.root.join("models")
    }

    pub fn writes(&self) -> PathBuf {
        self.root.join("writes")
    }

    pub fn reserve(&self) -> PathBuf {
        self.root.join("reserve")
    }

    pub fn address(&self) -> PathBuf {
        self.root.join(ADDRESS_FILE)
    }
}

pub fn is_data_folder(root: &Path) -> bool {
    root.join(FORMAT_FILE).exists()
}

/// Where the process that holds this data folder listens, if it has said so.
pub fn server_of(root: &Path) -> Option<String> {
    fs::read_to_string(root.join(ADDRESS_FILE)).ok()
}

/// What file systems and file managers put in a folder by themselves does not count.
fn contents(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    paths.retain(|path| !path.ends_with("lost+found") && !path.ends_with(".DS_Store"));
    Ok(paths)
}

pub fn is_empty(folder: &Path) -> io::Result<bool> {
    Ok(contents(folder)?.is_empty())
}

pub fn clear(folder: &Path) -> io::Result<()> {
    contents(folder)?
        .iter()
        .try_for_each(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })
}

fn check_format(file: &mut File) -> anyhow::Result<()> {
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    if text.is_empty() {
        file.write_all(format!("{FORMAT}\n").as_bytes())?;
        return Ok(file.sync_all()?);
    }
    check_readable(&text)
}

/// `format` is what a format file holds.
pub fn check_readable(format: &str) -> anyhow::Result<()> {
    let format: u32 = format.trim().parse().context("its format file is damaged")?;
    ensure!(format <= FORMAT, "it has format {format}, and this build reads up to {FORMAT}; upgrade Parlance");
    Ok(())
}

pub fn create_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    make_private(folder)
}

fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

/// Syncs a file, or the names in a folder.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
