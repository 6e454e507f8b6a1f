//! A reader for each format. Each writes its file's paragraphs to a `Collector`.

mod columns;
mod dialect;
mod docx;
mod html;
mod json;
mod json_value;
mod markdown;
mod pdf;
mod pdf_text;
mod plain;
mod recognise;
mod table;
mod translation_memory;
mod wrapping;
mod xml;

use std::fs::File;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    docx::is_docx,
    pdf::{PDF_COMMAND, print_pdf},
    recognise::recognise,
};
use super::{ReadError, collector::Collector, encoding, unpack::Unpacker};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileFormat {
    Text,
    Markdown,
    Html,
    Docx,
    Pdf,
    JsonLines,
    /// CSV or TSV.
    Table,
    Tmx,
    Xliff,
}

pub fn read(format: FileFormat, file: &File, unpacker: &Unpacker, out: &mut Collector) -> Result<(), ReadError> {
    let text = || encoding::open(file, out.options.lang);
    match format {
        FileFormat::Text => Ok(plain::read(text()?, wrapping::Origin::Typed, out)?),
        FileFormat::Markdown => markdown::read(text()?, out),
        FileFormat::Html => html::read(text()?, out),
        FileFormat::Docx => docx::read(file, unpacker, out),
        FileFormat::Pdf => pdf::read(file, out),
        FileFormat::JsonLines => json::read(text()?, out),
        FileFormat::Table => table::read(text()?, out),
        FileFormat::Tmx | FileFormat::Xliff => translation_memory::read(text()?, out),
    }
}
