//! Files and folders as the form of an upload.

use std::{
    fs::File,
    io::{self, BufWriter, Seek},
    path::{Path, PathBuf},
};

use anyhow::Result;
use futures::{TryStreamExt, stream};
use reqwest::{
    Body,
    multipart::{Form, Part},
};
use tokio_util::io::ReaderStream;
use walkdir::{DirEntry, WalkDir};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::files::{STANDARD_STREAM, unreadable};

const CHUNK_BYTES: usize = 64 << 10;

pub fn form_of(paths: &[PathBuf]) -> Result<Form> {
    paths.iter().try_fold(Form::new(), |form, path| {
        let path = if path == Path::new(STANDARD_STREAM) { Path::new("/dev/stdin") } else { path };
        let part = if path.is_dir() { folder_part(path)? } else { file_part(path)? };
        Ok(form.part("file", part.file_name(name_of(path))))
    })
}

fn name_of(path: &Path) -> String {
    let whole = path.canonicalize().unwrap_or_default();
    path.file_name().or(whole.file_name()).unwrap_or_default().to_string_lossy().into_owned()
}

/// The file is opened when its turn comes, since a process may have only so many open.
fn file_part(path: &Path) -> Result<Part> {
    let metadata = path.metadata().map_err(|error| unreadable(path, error))?;
    let chunks = stream::once(tokio::fs::File::open(path.to_owned())).map_ok(chunks_of).try_flatten();
    if !metadata.is_file() {
        return Ok(Part::stream(Body::wrap_stream(chunks)));
    }
    File::open(path).map_err(|error| unreadable(path, error))?;
    Ok(Part::stream_with_length(Body::wrap_stream(chunks), metadata.len()))
}

/// It goes as an archive, of which the server leaves out the files that it cannot read, such as pictures.
fn folder_part(folder: &Path) -> Result<Part> {
    let mut archive = ZipWriter::new(BufWriter::new(tempfile::tempfile()?));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown) {
        let path = entry.map_err(|error| unreadable(folder, error))?.into_path();
        if path.is_file() {
            archive.start_file(path.strip_prefix(folder)?.to_string_lossy(), options)?;
            io::copy(&mut File::open(&path).map_err(|error| unreadable(&path, error))?, &mut archive)?;
        }
    }
    let mut file = archive.finish()?.into_inner()?;
    file.rewind()?;
    let length = file.metadata()?.len();
    Ok(Part::stream_with_length(Body::wrap_stream(chunks_of(file.into())), length))
}

fn chunks_of(file: tokio::fs::File) -> ReaderStream<tokio::fs::File> {
    ReaderStream::with_capacity(file, CHUNK_BYTES)
}
