//! Decides which languages a file is in, from the languages of its sentences.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{ReadError, ReadOptions, identifier::Identifier, spool::Label};
use crate::text::{Lang, detect::is_detectable, detect_among};

/// Without `lang`, a language with less than one sentence in so many is stray quotations or wrong guesses.
const STRAY_ONE_IN: usize = 25;
const DOUBTFUL_SAMPLE_BYTES: usize = 2048;

#[derive(Default)]
pub struct Census {
    declared: BTreeMap<Lang, usize>,
    detected: BTreeMap<Lang, usize>,
    doubtful: usize,
    /// Lines that say too little one by one, such as a list of terms, may show their language together.
    doubtful_sample: String,
}

/// Gives each sentence of an accepted file its final language.
pub struct Sorter {
    /// The commonest first.
    langs: Vec<Lang>,
    keeps_all: bool,
}

impl Census {
    pub fn count(&mut self, label: Label, sentence: &str) {
        match label {
            Label::Declared(lang) => *self.declared.entry(lang).or_default() += 1,
            Label::Detected(lang) => *self.detected.entry(lang).or_default() += 1,
            Label::Doubtful => {
                self.doubtful += 1;
                if self.doubtful_sample.len() < DOUBTFUL_SAMPLE_BYTES {
                    self.doubtful_sample.extend([sentence, " "]);
                }
            }
        }
    }

    pub fn total(&self) -> usize {
        self.declared.values().chain(self.detected.values()).sum::<usize>() + self.doubtful
    }

    pub fn into_sorter(mut self, options: &ReadOptions) -> Result<Sorter, ReadError> {
        if self.doubtful > self.detected.values().sum()
            && let Some(lang) = Identifier::expecting(options.lang).identify(&self.doubtful_sample)
        {
            *self.detected.entry(lang).or_default() += self.doubtful;
        }
        let is_unchecked = !options.clean || options.lang.is_some_and(|lang| !is_detectable(lang));
        let langs = match options.lang {
            Some(expected) => self.confirm(expected).map(|()| vec![expected])?,
            None => self.main_langs()?,
        };
        Ok(Sorter { langs, keeps_all: is_unchecked && self.declared.is_empty() })
    }

    /// A file that is half and half passes for either of its languages.
    fn confirm(&self, expected: Lang) -> Result<(), ReadError> {
        let own = self.detected.get(&expected).copied().unwrap_or_default();
        let rivals = if is_detectable(expected) { ranked(&self.detected) } else { Vec::new() };
        let others = rivals.iter().map(|(_, count)| count).sum::<usize>().saturating_sub(own);
        let found = if self.declared.contains_key(&expected) {
            None
        } else if others * 2 > own * 3 {
            rivals.into_iter().find(|(lang, _)| *lang != expected)
        } else {
            ranked(&self.declared).into_iter().next().filter(|_| self.detected.is_empty() && self.doubtful == 0)
        };
        found.map_or(Ok(()), |(found, _)| Err(ReadError::WrongLanguage { expected, found }))
    }

    fn main_langs(&self) -> Result<Vec<Lang>, ReadError> {
        let total: usize = self.detected.values().sum();
        let common = ranked(&self.detected).into_iter().filter(|(_, count)| count * STRAY_ONE_IN >= total);
        let langs: Vec<_> = ranked(&self.declared).into_iter().chain(common).map(|(lang, _)| lang).collect();
        if langs.is_empty() {
            return Err(ReadError::Ambiguous("the file's language is unclear; say which language it is in".to_owned()));
        }
        Ok(langs)
    }
}

impl Sorter {
    /// `None` for a sentence to drop.
    pub fn sort(&self, found: Option<Lang>, sentence: &str) -> Option<Lang> {
        match found {
            Some(lang) if self.langs.contains(&lang) => Some(lang),
            Some(_) if !self.keeps_all => None,
            _ => detect_among(sentence, &self.langs).or(self.langs.first().copied()),
        }
    }
}

fn ranked(counts: &BTreeMap<Lang, usize>) -> Vec<(Lang, usize)> {
    let mut ranking: Vec<_> = counts.iter().map(|(&lang, &count)| (lang, count)).collect();
    ranking.sort_by_key(|&(_, count)| Reverse(count));
    ranking
}
