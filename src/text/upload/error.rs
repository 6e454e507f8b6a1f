//! Why a file is refused.

use std::io;

use crate::text::Lang;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the file is empty; upload one that holds text")]
    Empty,
    #[error(
        "the file is binary, or text in an encoding that cannot be recognised; upload plain text (UTF-8 is safest), \
         Markdown, HTML, DOCX, PDF, JSON Lines, CSV, TSV, TMX or XLIFF, or a zip or gzip of these"
    )]
    Binary,
    #[error(
        "the file is mostly in \"{found}\", not \"{expected}\"; give {found} as its language, or give none to have \
         it sorted by language"
    )]
    WrongLanguage { expected: Lang, found: Lang },
    #[error("the file has no usable text: {0}")]
    NoText(String),
    #[error("{0}")]
    Ambiguous(String),
    #[error("{0}")]
    Malformed(String),
    #[error("{what} is over the limit of {limit}; upload the text as plain or smaller files")]
    TooLarge { what: &'static str, limit: u64 },
    /// The server's fault, or the sink's own error.
    #[error(transparent)]
    Io(io::Error),
}

/// A reader inside a parser can only fail with an `io::Error`, so it wraps its refusal in one.
impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}
