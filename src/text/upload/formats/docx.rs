//! Word documents: the body and its notes, with tracked changes accepted.

use std::{fs::File, io::BufReader, mem};

use quick_xml::events::BytesStart;
use zip::ZipArchive;

use super::{
    plain,
    xml::{self, Visitor},
};
use crate::text::upload::{
    ReadError,
    collector::Collector,
    encoding, limits,
    unpack::{Unpacker, Zip},
};

/// Word on the web names the body `document2.xml`.
const BODIES: [&str; 2] = ["word/document.xml", "word/document2.xml"];
const NOTES: [&str; 2] = ["word/footnotes.xml", "word/endnotes.xml"];

/// Fails for other office files, which are zip files too.
pub fn is_docx(zip: &Zip) -> Result<bool, ReadError> {
    let has = |name: &str| zip.index_for_name(name).is_some();
    if BODIES.into_iter().any(has) {
        Ok(true)
    } else if has("[Content_Types].xml") || (has("mimetype") && has("content.xml")) {
        Err(ReadError::Malformed(
            "this kind of office file cannot be read; save a spreadsheet as CSV, and others as DOCX or PDF".to_owned(),
        ))
    } else {
        Ok(false)
    }
}

pub fn read(file: &File, unpacker: &Unpacker, out: &mut Collector) -> Result<(), ReadError> {
    let mut zip = ZipArchive::new(BufReader::new(file))?;
    let nesting = out.options.limits.elements();
    let mut paragraphs = Paragraphs { out, open: Vec::new(), is_in_text: false };
    for name in BODIES.into_iter().chain(NOTES) {
        if let Some(index) = zip.index_for_name(name) {
            xml::walk(encoding::open(&unpacker.unpack_entry(&mut zip, index)?, None)?, nesting, &mut paragraphs)?;
        }
    }
    Ok(())
}

struct Paragraphs<'a, 'b> {
    out: &'a mut Collector<'b>,
    /// A text box puts paragraphs inside a paragraph.
    open: Vec<String>,
    is_in_text: bool,
}

impl Paragraphs<'_, '_> {
    fn append(&mut self, text: &str) -> Result<(), ReadError> {
        if let Some(paragraph) = self.open.last_mut() {
            paragraph.push_str(text);
        }
        limits::RECORD.check(self.open.iter().map(|paragraph| paragraph.len() as u64).sum())
    }
}

impl Visitor for Paragraphs<'_, '_> {
    fn open(&mut self, name: &str, _: &BytesStart) -> Result<bool, ReadError> {
        match name {
            "p" => self.open.push(String::new()),
            "t" => self.is_in_text = true,
            "tab" | "ptab" => self.append(" ")?,
            "br" | "cr" => self.append("\n")?,
            "noBreakHyphen" => self.append("-")?,
            // A fallback repeats its text box for old readers, and a paragraph's properties hold tab stops.
            "del" | "moveFrom" | "Fallback" | "pPr" => return Ok(false),
            _ => {}
        }
        Ok(true)
    }

    fn text(&mut self, text: &str) -> Result<(), ReadError> {
        if self.is_in_text { self.append(text) } else { Ok(()) }
    }

    fn close(&mut self, name: &str) -> Result<(), ReadError> {
        if !mem::take(&mut self.is_in_text) && name == "p" {
            plain::read_block(&self.open.pop().unwrap_or_default(), self.out)?;
        }
        Ok(())
    }
}
