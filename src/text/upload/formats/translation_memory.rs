//! TMX, and XLIFF 1.2 and 2. They share most inline codes, and no element means one thing here and another there.

use std::{io::Read, mem};

use quick_xml::events::BytesStart;

use super::xml::{self, Visitor, attribute};
use crate::text::{
    Lang,
    upload::{ReadError, collector::Collector},
};

pub fn read(text: impl Read, out: &mut Collector) -> Result<(), ReadError> {
    xml::walk(
        text,
        out.options.limits.elements(),
        &mut Segments { out, source: None, target: None, is_inside: false, follows_code: false },
    )
}

struct Segments<'a, 'b> {
    out: &'a mut Collector<'b>,
    /// In TMX, the language of the current variant.
    source: Option<Lang>,
    target: Option<Lang>,
    is_inside: bool,
    /// A code that stands alone, such as a line break, may be all that parts two words.
    follows_code: bool,
}

impl Visitor for Segments<'_, '_> {
    fn open(&mut self, name: &str, element: &BytesStart) -> Result<bool, ReadError> {
        let lang = |key| attribute(element, key).and_then(|tag| tag.parse().ok());
        let has = |key, values: &[&str]| attribute(element, key).is_some_and(|value| values.contains(&value.as_str()));
        match name {
            "tuv" => self.source = lang("lang"),
            "xliff" => (self.source, self.target) = (lang("srcLang"), lang("trgLang")),
            "file" if lang("source-language").is_some() => {
                (self.source, self.target) = (lang("source-language"), lang("target-language"));
            }
            // Such a target is a copy of its source.
            "target" if has("state", &["new", "needs-translation"]) => return Ok(false),
            "trans-unit" | "unit" if has("translate", &["no"]) => return Ok(false),
            "tu" | "trans-unit" | "segment" => self.out.begin_variants()?,
            "seg" | "source" | "target" => {
                self.out.declare(lang("lang").or(if name == "target" { self.target } else { self.source }));
                self.is_inside = true;
            }
            "ph" | "x" => {
                self.follows_code = true;
                return Ok(false);
            }
            "bpt" | "ept" | "it" | "ut" | "header" | "alt-trans" | "matches" | "ignorable" => return Ok(false),
            _ => {}
        }
        Ok(true)
    }

    fn text(&mut self, text: &str) -> Result<(), ReadError> {
        if self.is_inside {
            if mem::take(&mut self.follows_code) && text.starts_with(char::is_alphanumeric) {
                self.out.push(" ")?;
            }
            self.out.push(text)?;
        }
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<(), ReadError> {
        if matches!(name, "seg" | "source" | "target") {
            (self.is_inside, self.follows_code) = (false, false);
            self.out.end_paragraph()?;
        } else if matches!(name, "tu" | "trans-unit" | "segment") {
            self.out.end_variants()?;
        }
        Ok(())
    }
}
