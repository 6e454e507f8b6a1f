//! Finds each kept unit's place in the model's answer: where the model copied it, or else where the alignment says.
//! So nothing depends on the model's good will.

use std::ops::Range;

use anyhow::Result;

use super::{
    Role, Sentence, UNKNOWN, Unit, Word,
    alignment::{boundary, overlap},
    spelled::text_of,
};
use crate::{
    model::Model,
    text::{is_in_word, is_listed},
};

/// A shorter term is found only as a whole word. A longer one may also be inflected, or part of a compound.
const SHORTEST_STEM: usize = 4;
/// A word with less of a term in it only happens to hold its letters, as "beraten" holds "Rate".
const COMPOUND_SHARE: f32 = 0.1;
const SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];
/// A model may write a currency's name for its sign. It also writes "Euro" for any of them, which is undone.
const CURRENCIES: [(&str, &str); 3] = [
    ("$", "usd dollar dollars dollari dollaria dollaro dolar dolara dolari dolarów dolarů dolary dólar dólares"),
    ("€", "eur euro euros euroa eurot euró eurót"),
    ("£", "gbp pound pounds pfund livre livres lire libra libras"),
];

/// The model's answer, and the parts of it that give way to units.
pub(super) struct Answer<'a> {
    pub sentence: &'a Sentence,
    pub text: String,
    pub words: Vec<Word>,
    pub edits: Vec<Edit<'a>>,
}

pub(super) struct Edit<'a> {
    pub range: Range<usize>,
    /// With none, the range is deleted.
    pub unit: Option<&'a Unit>,
}

impl<'a> Answer<'a> {
    /// Returns whether the model wrote each term by itself, and no more often than it should.
    pub fn place_units(&mut self, model: &Model) -> Result<bool> {
        let mut sought = vec![];
        for unit in self.sentence.units.iter().filter(|unit| !matches!(unit.role, Role::Word | Role::Repeated(_))) {
            let copy = if let Role::Term(term) = &unit.role { term } else { self.sentence.shown_for(unit) };
            sought.push((unit, text_of(model, &model.tokenizer().encode_target(copy)?)?));
        }
        let is_term = |(unit, _): &&(&Unit, String)| matches!(unit.role, Role::Term(_));
        let is_doubled = sought.iter().filter(is_term).any(|(unit, copy)| {
            let copies = self.occurrences(copy).filter(|range| self.text[range.clone()] == *copy);
            copies.filter(|range| self.is_copy(unit, range, copy)).count()
                > sought.iter().filter(|(_, other)| other.contains(copy)).count()
        });
        // The longest choose first, so that a lone unknown token does not claim part of a word.
        sought.sort_by_key(|(_, copy)| std::cmp::Reverse(copy.len()));
        sought.retain(|(unit, copy)| !self.claim_copy(unit, copy));
        let has_each_term_once = !is_doubled && !sought.iter().any(|missing| is_term(&missing));
        sought.sort_by_key(|(unit, _)| unit.range.start);
        for (unit, copy) in sought.into_iter().filter(|(unit, _)| unit.role != Role::Respelled) {
            if !names_currency(&self.text, &copy) {
                self.edits.push(Edit { range: self.place_for_lost(unit, &copy), unit: Some(unit) });
            }
        }
        self.drop_invented_euros();
        self.edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        Ok(has_each_term_once)
    }

    /// Finds where the model copied `unit`, and returns whether it did.
    fn claim_copy(&mut self, unit: &'a Unit, copy: &str) -> bool {
        let copies: Vec<_> = self.occurrences(copy).filter(|range| self.is_copy(unit, range, copy)).collect();
        let best = copies.iter().min_by(|a, b| self.affinity(b, unit).total_cmp(&self.affinity(a, unit)));
        let Some(best) = best.cloned() else { return false };
        if unit.role == Role::Replaced {
            let repeats = copies.into_iter().filter(|range| *range != best);
            self.edits.extend(repeats.map(|range| Edit { range, unit: None }));
        }
        self.edits.push(Edit { range: best, unit: Some(unit) });
        true
    }

    /// Where `copy` stands in any case, without overlaps.
    fn occurrences(&self, copy: &str) -> impl Iterator<Item = Range<usize>> {
        let mut done = 0;
        self.text.char_indices().filter_map(move |(start, _)| {
            let found = self.text.get(start..start + copy.len()).filter(|_| start >= done && !copy.is_empty())?;
            found.chars().flat_map(char::to_lowercase).eq(copy.chars().flat_map(char::to_lowercase)).then(|| {
                done = start + copy.len();
                start..done
            })
        })
    }

    fn is_copy(&self, unit: &Unit, range: &Range<usize>, copy: &str) -> bool {
        let (before, after) = (self.text[..range.start].chars().next_back(), self.text[range.end..].chars().next());
        let touches = |test: fn(char) -> bool| {
            copy.starts_with(test) && before.is_some_and(test) || copy.ends_with(test) && after.is_some_and(test)
        };
        self.is_free(range)
            && match unit.role {
                Role::Replaced => !touches(|c| c.is_ascii_digit()),
                Role::Term(_) if copy.chars().count() >= SHORTEST_STEM => {
                    !before.is_some_and(char::is_alphabetic) || self.affinity(range, unit) > COMPOUND_SHARE
                }
                // A name may take an ending, and a sign may touch a word on the side where its source does.
                Role::Kept if copy.chars().all(|c| c == UNKNOWN) => {
                    !touches(char::is_alphabetic) || self.is_attached(unit)
                }
                Role::Kept if copy.len() >= SHORTEST_STEM => true,
                _ => !touches(is_in_word),
            }
    }

    fn drop_invented_euros(&mut self) {
        let source = &self.sentence.text;
        if source.contains(SIGNS) && !mentions_euros(source) {
            let euros = self.words.iter().map(|word| word.range.clone());
            let euros =
                euros.filter(|range| ["Euro", "euro", "euros", "EUR", "€"].contains(&&self.text[range.clone()]));
            let edits: Vec<_> =
                euros.filter(|range| self.is_free(range)).map(|range| Edit { range, unit: None }).collect();
            self.edits.extend(edits);
        }
    }

    fn is_attached(&self, unit: &Unit) -> bool {
        let source = &self.sentence.text;
        source[..unit.range.start].ends_with(is_in_word) || source[unit.range.end..].starts_with(is_in_word)
    }

    fn is_free(&self, range: &Range<usize>) -> bool {
        self.edits.iter().all(|edit| !overlap(&edit.range, range))
    }

    fn affinity(&self, range: &Range<usize>, unit: &Unit) -> f32 {
        self.words.iter().filter(|word| overlap(&word.range, range)).map(|word| word.share_of(&unit.range)).sum()
    }

    fn place_for_lost(&self, unit: &Unit, copy: &str) -> Range<usize> {
        let mistranslated = (!copy.is_empty()).then(|| self.translation_of(unit)).flatten();
        let Some(range) = mistranslated else { return self.gap_for(unit) };
        // A lost currency sign is aligned with its amount, so it goes before that and replaces nothing.
        let amount = self.text[range.clone()].find(char::is_numeric).filter(|_| copy.contains(SIGNS));
        amount.map(|offset| range.start + offset).map_or(range, |start| start..start)
    }

    /// The words that the model wrote for `unit` in place of a copy.
    fn translation_of(&self, unit: &Unit) -> Option<Range<usize>> {
        let is_its = |word: &Word| word.share_of(&unit.range) > 0.5 && self.is_free(&word.range);
        let runs = self.words.chunk_by(|a, b| is_its(a) == is_its(b)).filter(|run| is_its(&run[0]));
        let ranges = runs.filter_map(|run| {
            let mut words = run.iter().filter(|word| self.text[word.range.clone()].contains(char::is_alphanumeric));
            let first = words.next()?;
            Some(first.range.start..words.next_back().unwrap_or(first).range.end)
        });
        ranges.filter(|range| self.is_free(range)).max_by_key(Range::len)
    }

    fn gap_for(&self, unit: &Unit) -> Range<usize> {
        let position = boundary(&self.words, &self.sentence.text, unit.range.start).unwrap_or(0);
        let around = self.edits.iter().find(|edit| overlap(&edit.range, &(position..position)));
        let position = around.map_or(position, |edit| edit.range.end);
        position..position
    }
}

fn names_currency(text: &str, sign: &str) -> bool {
    let names = CURRENCIES.iter().find(|(known, _)| *known == sign);
    names.is_some_and(|(_, names)| lowercase_words(text).any(|word| is_listed(names, &word)))
}

/// A compound counts, since its translation may be two words: "eurozone" is "zone euro".
fn mentions_euros(text: &str) -> bool {
    let is_compound = |word: String| word.starts_with("euro") && !word.starts_with("europ");
    text.contains('€') || names_currency(text, "€") || lowercase_words(text).any(is_compound)
}

/// A digit parts words too, as in "5EUR".
fn lowercase_words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !is_in_word(c) || c.is_numeric()).map(str::to_lowercase)
}
