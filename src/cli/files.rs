//! The files that commands read and make.

use std::{
    fmt::Display,
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::exit::Exit;
use crate::text::{Lang, ReadError, read_text};

pub const STANDARD_STREAM: &str = "-";

pub fn text_of(path: &Path, lang: Option<Lang>) -> Result<String> {
    decoded(path, &bytes_of(path)?, lang)
}

pub fn bytes_of(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match path == Path::new(STANDARD_STREAM) {
        true => io::stdin().read_to_end(&mut bytes),
        false => File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.map(|_| bytes).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => unreadable(path, "there is no such file; text itself goes to standard input"),
        io::ErrorKind::IsADirectory => unreadable(path, "it is a folder; name its files"),
        _ => unreadable(path, error),
    })
}

/// From whatever encoding the file was saved in.
pub fn decoded(path: &Path, bytes: &[u8], lang: Option<Lang>) -> Result<String> {
    read_text(bytes, lang).map_err(|error| match error {
        ReadError::Binary => unreadable(path, "it is not text; save it as plain text, HTML or XML"),
        error => unreadable(path, error),
    })
}

pub fn label(path: &Path) -> String {
    if path == Path::new(STANDARD_STREAM) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn unreadable(path: &Path, cause: impl Display) -> anyhow::Error {
    Exit::Refused.because("unreadable_file", format!("cannot read {}: {cause}", label(path)))
}

pub fn unwritable(path: &Path, cause: impl Display) -> anyhow::Error {
    Exit::Refused.because("unwritable_file", format!("cannot write {}: {cause}", path.display()))
}

/// A file that gets its name only once it is whole and on disk.
pub struct NewFile {
    path: PathBuf,
    pub draft: NamedTempFile,
    may_replace: bool,
}

#[derive(Clone, Copy)]
pub enum Readers {
    Owner = 0o600,
    /// As far as the user's umask allows.
    Anyone = 0o666,
}

impl NewFile {
    /// Fails where [`Self::create`] would, but leaves nothing open.
    pub fn check(path: &Path, may_replace: bool) -> Result<()> {
        Self::create(path, may_replace, Readers::Owner).map(drop)
    }

    pub fn create(path: &Path, may_replace: bool, readers: Readers) -> Result<Self> {
        let permissions = match fs::symlink_metadata(path) {
            Ok(_) if !may_replace => return Err(unwritable(path, "it exists; name a new file")),
            Ok(found) if !found.is_file() => return Err(unwritable(path, "it is not a plain file")),
            Ok(replaced) => replaced.permissions(),
            Err(_) => Permissions::from_mode(readers as u32),
        };
        let whole = path::absolute(path).map_err(|error| unwritable(path, error))?;
        let (folder, name) = whole.parent().zip(whole.file_name()).ok_or_else(|| unwritable(path, "name a file"))?;
        if !folder.is_dir() {
            return Err(unwritable(path, "its folder does not exist"));
        }
        // If it is cut short by a signal, what it leaves may hold users' text, and so must be easy to find.
        let draft = tempfile::Builder::new()
            .prefix(&format!("{}.", name.display()))
            .suffix(".partial")
            .permissions(permissions)
            .tempfile_in(folder)
            .map_err(|error| unwritable(path, error.kind()))?;
        Ok(Self { path: whole, draft, may_replace })
    }

    pub fn finish(self) -> Result<()> {
        let Self { path, draft, may_replace } = self;
        draft.as_file().sync_all()?;
        let named = if may_replace { draft.persist(&path) } else { draft.persist_noclobber(&path) };
        named.map_err(|error| unwritable(&path, error.error))?;
        Ok(File::open(path.parent().context("a file has a folder")?)?.sync_all()?)
    }
}
