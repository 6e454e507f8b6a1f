//! Sentences, languages and file formats.

mod abbreviations;
mod declaration;
mod detect;
mod glossary;
mod hash;
mod lang;
mod lang_names;
pub mod metrics;
mod sentences;
mod upload;
mod words;

pub use declaration::{declared_encoding, declaring_utf8};
pub use detect::{Detection, detect, detect_among, detect_rare, detect_surely};
pub use glossary::{Glossary, GlossaryError, GlossaryFormat};
pub use hash::{is_held_out, sentence_hash};
pub use lang::{Lang, LangError, Pair};
pub use lang_names::english_name;
pub use sentences::split_sentences;
pub use upload::{
    DropReason, FileFormat, FileSummary, PDF_COMMAND, Piece, ReadError, ReadLimits, ReadOptions, ReadSummary,
    encoding::read_text, print_pdf, read_upload,
};
pub use words::{is_in_word, is_listed, words};
