//! Names the languages of a file's sentences.

use std::sync::LazyLock;

use whatlang::Script;

use crate::text::{
    Lang,
    detect::{
        LONG_BYTES, MIN_CONFIDENCE, careful_guess, from_three_letters, from_whatlang, has_enough_letters, quick_guess,
        sample, to_whatlang,
    },
};

/// whichlang takes Romanian for French, so a file's first sentences and a few others are compared with all languages.
const FIRST_SPOT_CHECKS: usize = 8;
const SPOT_CHECK_EVERY: usize = 64;
/// Once such a language is seen, whatlang looks for it in so many further sentences.
const UNLISTED_MEMORY: usize = 40;

/// It is fast while the language stays the same.
pub struct Identifier {
    expected: Option<Lang>,
    latest: Option<Lang>,
    /// A language that whichlang lacks, and the `count` at which it was last seen.
    unlisted: Option<(Lang, usize)>,
    count: usize,
}

impl Identifier {
    pub fn expecting(lang: Option<Lang>) -> Self {
        Self { expected: lang, latest: lang, unlisted: None, count: 0 }
    }

    /// The language of the latest text that left no doubt.
    pub fn latest(&self) -> Option<Lang> {
        self.latest
    }

    /// `None` where the text leaves doubt.
    pub fn identify(&mut self, text: &str) -> Option<Lang> {
        let text = sample(text);
        if !has_enough_letters(text) {
            return self.by_script(text);
        }
        let quick = quick_guess(text)?;
        let is_spot_check = self.count < FIRST_SPOT_CHECKS || self.count.is_multiple_of(SPOT_CHECK_EVERY);
        self.count += 1;
        let likely = self.likely(text, quick);
        let is_settled = !is_spot_check && likely.is_some() && likely == self.latest;
        let found = if is_settled { likely } else { self.among_all(text, quick, likely) }?;
        self.remember(found);
        Some(found)
    }

    fn remember(&mut self, found: Lang) {
        self.latest = Some(found);
        self.unlisted.take_if(|(_, seen)| self.count > *seen + UNLISTED_MEMORY);
        if !is_quickly_known(found) {
            self.unlisted = Some((found, self.count));
        }
    }

    /// However short a text is, it is foreign if the file is in Latin letters and it is not.
    fn by_script(&self, text: &str) -> Option<Lang> {
        let is_latin = Script::Latin.langs().contains(&to_whatlang(self.expected.or(self.latest)?)?);
        let is_foreign = is_latin && whatlang::detect_script(text)? != Script::Latin;
        is_foreign.then(|| quick_guess(text)).flatten()
    }

    /// The best of whichlang's choice and the languages that the file has led us to expect.
    fn likely(&self, text: &str, quick: Lang) -> Option<Lang> {
        let latest = self.latest?;
        let expected = self.expected.unwrap_or(latest);
        let rival = self.unlisted.map(|(lang, _)| lang);
        if rival.is_none() && (quick == expected || (quick == latest && text.len() >= LONG_BYTES)) {
            return Some(quick);
        }
        let info = careful_guess(text, &[expected, latest, quick, rival.unwrap_or(quick)])?;
        from_whatlang(info.lang()).filter(|_| info.confidence() >= MIN_CONFIDENCE)
    }

    /// Overrules `likely` only for a language that whichlang could not have named.
    fn among_all(&self, text: &str, quick: Lang, likely: Option<Lang>) -> Option<Lang> {
        let info = whatlang::detect(text)?;
        let found = from_whatlang(info.lang())?;
        let is_confirmed = found == quick && (info.is_reliable() || self.latest.is_none());
        if is_confirmed || (info.is_reliable() && !is_quickly_known(found)) { Some(found) } else { likely }
    }
}

fn is_quickly_known(lang: Lang) -> bool {
    static KNOWN: LazyLock<Vec<Lang>> = LazyLock::new(|| {
        whichlang::LANGUAGES.iter().filter_map(|known| from_three_letters(known.three_letter_code())).collect()
    });
    KNOWN.contains(&lang)
}
