//! Glossaries: terms with the translations that they must get.

mod file;

use std::{collections::BTreeMap, ops::Range};

use rustc_hash::FxHashMap;
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

pub use self::file::GlossaryFormat;
use super::words;

const MOST_ENTRIES: usize = 100_000;
const LONGEST_TERM: usize = 200;

/// In JSON it is an object of terms and their translations, or a list of `{"source", "target"}` or of pairs.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Glossary {
    entries: BTreeMap<String, String>,
    /// The source terms for each key that [`extend_key`] makes. A key that only starts a term has none.
    #[serde(skip)]
    terms: FxHashMap<String, Vec<String>>,
}

#[derive(Debug, thiserror::Error)]
pub enum GlossaryError {
    #[error("row {0} of the glossary should have two columns: a term and its translation")]
    Columns(u64),
    #[error("the glossary's entry {0:?} needs a term and a translation, each of 1 to {LONGEST_TERM} characters")]
    Term(String),
    #[error("the glossary translates {0:?} as both {1:?} and {2:?}; keep one")]
    Conflict(String, String, String),
    #[error("the glossary has more than {MOST_ENTRIES} entries; remove some")]
    TooLarge,
    #[error("the glossary has no entries")]
    Empty,
    #[error("the glossary cannot be read: {0}")]
    Malformed(String),
}

/// A term that was found in a text.
pub struct Match<'a> {
    pub range: Range<usize>,
    pub target: &'a str,
}

impl Glossary {
    /// Tidies the spaces in each term. An entry may be repeated, but not contradicted.
    pub fn new(entries: impl IntoIterator<Item = (String, String)>) -> Result<Self, GlossaryError> {
        let mut glossary = Self::default();
        entries.into_iter().try_for_each(|(source, target)| glossary.add(tidy(&source), tidy(&target)))?;
        Ok(glossary)
    }

    /// Sorted by the source term.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.entries.iter().map(|(source, target)| (source.as_str(), target.as_str()))
    }

    /// The longest term that is the first words of `text[start..]`. A term's small letters also match capitals.
    pub fn match_at(&self, text: &str, start: usize) -> Option<Match<'_>> {
        let (rest, mut key, mut found) = (&text[start..], String::new(), None);
        for word in words(rest) {
            extend_key(&mut key, &rest[word.clone()]);
            let Some(terms) = self.terms.get(&key) else { break };
            let fitting = terms.iter().filter(|term| has_capitals_of(&rest[..word.end], term));
            if let Some(term) = fitting.max_by_key(|term| term.matches(char::is_uppercase).count()) {
                found = Some(Match { range: start..start + word.end, target: &self.entries[term] });
            }
        }
        found
    }

    fn add(&mut self, source: String, target: String) -> Result<(), GlossaryError> {
        if [&source, &target].iter().any(|term| !(1..=LONGEST_TERM).contains(&term.chars().count())) {
            return Err(GlossaryError::Term(format!("{source:.40} → {target:.40}")));
        }
        match self.entries.get(&source) {
            Some(known) if *known == target => return Ok(()),
            Some(known) => return Err(GlossaryError::Conflict(source, known.clone(), target)),
            None if self.entries.len() == MOST_ENTRIES => return Err(GlossaryError::TooLarge),
            None => {}
        }
        let mut key = String::new();
        for word in words(&source) {
            extend_key(&mut key, &source[word]);
            self.terms.entry(key.clone()).or_default();
        }
        self.terms.entry(key).or_default().push(source.clone());
        self.entries.insert(source, target);
        Ok(())
    }
}

fn tidy(term: &str) -> String {
    let parts = term.split(|c: char| c.is_whitespace() || c.is_control()).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" ").nfc().collect()
}

/// A key is a term's words, with no regard to case, spacing, or the shape of an apostrophe.
fn extend_key(key: &mut String, word: &str) {
    key.extend(word.nfc().flat_map(char::to_lowercase).map(|c| if c == '’' { '\'' } else { c }));
    key.push(' ');
}

/// "IT" must not match "it". A capital that only begins a longer term is how people write lists, and binds nothing.
fn has_capitals_of(text: &str, term: &str) -> bool {
    let capitals = |text: &str| text.nfc().filter(|c| c.is_alphabetic()).map(char::is_uppercase).collect::<Vec<_>>();
    let (found, wanted) = (capitals(text), capitals(term));
    let binds = wanted.len() <= 3 || wanted[1..].contains(&true);
    !binds || found.iter().zip(wanted).all(|(found, wanted)| *found || !wanted)
}
