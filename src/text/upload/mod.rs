//! Turns an uploaded file into sentences; `docs/uploads.md` has the rules.
//!
//! `Walk` finds the files in it. A format's reader writes paragraphs to a `Collector`, which splits and cleans them
//! and puts the sentences in a `Spool`. Only once the whole file has proved good does the spool pass them on.

mod census;
mod clean;
mod collector;
pub(super) mod encoding;
mod error;
mod formats;
mod identifier;
mod limits;
mod spool;
mod unpack;
mod variants;
mod walk;

use std::{
    env,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    error::ReadError,
    formats::{FileFormat, PDF_COMMAND, print_pdf},
    limits::ReadLimits,
};
use self::{unpack::Unpacker, walk::Walk};
use super::{Lang, Pair};

#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// The language to keep. Without it, sentences are sorted by language.
    pub lang: Option<Lang>,
    /// Whether to split, normalise and filter. If not, each line is a sentence as it stands.
    pub clean: bool,
    /// The file's name, as a hint of its format.
    pub name: Option<String>,
    /// The column of a table or the field of JSON records that holds the text.
    pub column: Option<String>,
    /// The most that compressed files may unpack to, all together.
    pub max_unpacked_bytes: u64,
    pub limits: ReadLimits,
    /// The `parlance` program, which is run to read a PDF.
    pub program: PathBuf,
}

impl Default for ReadOptions {
    fn default() -> Self {
        // The link leads to this program even once an upgrade has replaced its file.
        let link = Some(PathBuf::from("/proc/self/exe")).filter(|link| link.exists());
        let program = link.or_else(|| env::current_exe().ok()).unwrap_or_default();
        let limits = ReadLimits::default();
        Self { lang: None, clean: true, name: None, column: None, max_unpacked_bytes: 4 << 30, limits, program }
    }
}

/// Why a sentence was left out of a corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    Duplicate,
    Junk,
    OtherLanguage,
    TooLong,
}

/// What became of one sentence. `file` indexes [`ReadSummary::files`].
#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    Sentence {
        file: usize,
        lang: Lang,
        text: &'a str,
    },
    /// A segment of parallel text, and its translation. Only a file that is read without `lang` or `column` has them.
    Translation {
        file: usize,
        pair: Pair,
        source: &'a str,
        target: &'a str,
    },
    Dropped {
        file: usize,
        reason: DropReason,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FileSummary {
    pub name: Option<String>,
    /// Null if the format is not one that can be read.
    pub format: Option<FileFormat>,
    /// Why this file of an archive was left out.
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReadSummary {
    /// One entry, unless the upload is an archive.
    pub files: Vec<FileSummary>,
}

type Sink<'a> = &'a mut dyn FnMut(Piece<'_>) -> io::Result<()>;

/// Passes the sentences of the file at `path` to `sink`, in bounded memory. Duplicates are the caller's to find.
///
/// A refused file passes nothing, but an archive may go past a limit after some of its files were passed: on an
/// error, discard what the sink got. Large and compressed files need scratch space in the folder of `path`.
pub fn read_upload(path: &Path, options: &ReadOptions, sink: Sink<'_>) -> Result<ReadSummary, ReadError> {
    let unpacker = Unpacker::new(path.parent().unwrap_or(path), options.max_unpacked_bytes);
    let mut walk = Walk { options, unpacker, sink, files: Vec::new() };
    walk.visit(&File::open(path)?, options.name.as_deref(), 0)?;
    Ok(ReadSummary { files: walk.finish()? })
}
