//! The files of `parlance translate`: what each holds, and where its translation goes.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use super::files::{NewFile, STANDARD_STREAM, bytes_of, decoded, unreadable, unwritable};
use crate::{
    text::{Lang, declared_encoding, declaring_utf8, is_listed},
    translate::Format,
};

/// As plain text, their keys and syntax would be translated too.
const STRUCTURED: &str = "csv json jsonl ndjson po pot properties resx rtf sdlxliff strings tmx tsv xlf xliff yaml yml";

pub struct Document<'a> {
    pub path: &'a Path,
    pub format: Format,
    pub text: String,
    /// Whether its translation needs a byte order mark to be read as UTF-8.
    pub needs_mark: bool,
}

impl<'a> Document<'a> {
    pub fn read(path: &'a Path, format: Option<Format>, lang: Option<Lang>) -> Result<Self> {
        let (bytes, format) = (bytes_of(path)?, format.map_or_else(|| format_of(path), Ok)?);
        let (text, is_html) = (decoded(path, &bytes, lang)?, format == Format::Html);
        let needs_mark = is_html && text.as_bytes() != bytes && declared_encoding(text.as_bytes()).is_none();
        let text = if format == Format::Text { text } else { declaring_utf8(text, is_html) };
        Ok(Self { path, format, text, needs_mark })
    }
}

fn format_of(path: &Path) -> Result<Format> {
    match &*path.extension().unwrap_or_default().to_ascii_lowercase().to_string_lossy() {
        "html" | "htm" | "xhtml" => Ok(Format::Html),
        "xml" => Ok(Format::Xml),
        kind if is_listed(STRUCTURED, kind) => {
            Err(unreadable(path, format!("translating would break a .{kind} file; to do it anyway, set --format")))
        }
        _ => Ok(Format::Text),
    }
}

/// A file that can be written for each input. If `output` is a folder, this creates it.
pub fn prepare_destinations(inputs: &[PathBuf], output: &Path, may_replace: bool) -> Result<Vec<PathBuf>> {
    let destinations = if output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/") {
        let names: Option<Vec<_>> =
            inputs.iter().map(|it| it.file_name().filter(|it| *it != STANDARD_STREAM)).collect();
        let names = names.ok_or_else(|| unwritable(output, "it is a folder, and standard input has no name"))?;
        fs::create_dir_all(output).map_err(|error| unwritable(output, error))?;
        names.into_iter().map(|name| output.join(name)).collect()
    } else if inputs.len() > 1 {
        return Err(unwritable(output, "several files need a folder; end its name with \"/\""));
    } else {
        vec![output.to_owned()]
    };
    let mut taken: HashSet<_> = inputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    for destination in &destinations {
        if !taken.insert(destination.canonicalize().unwrap_or_else(|_| destination.clone())) {
            return Err(unwritable(destination, "it is an input, or two inputs have that name"));
        }
        if !may_replace && destination.exists() {
            return Err(unwritable(destination, "it exists; --force replaces it"));
        }
        NewFile::check(destination, may_replace)?;
    }
    Ok(destinations)
}
