//! General text for users who have uploaded none, written for the project by a language model.

use super::texts::Bitext;
use crate::text::{Lang, Pair};

/// A header of language codes, and then one sentence a row. No job trains on them.
const TABLE: &str = include_str!("../../models/everyday.tsv");
const ENGLISH: &str = include_str!("../../models/general.en.txt");

/// Sentences that keep a version from forgetting general language.
pub fn for_training(lang: Lang) -> Vec<String> {
    ENGLISH.lines().filter(|_| lang == Lang::ENGLISH).map(String::from).collect()
}

/// Sentences that show whether it has. There are none unless the table has both languages.
pub fn for_judging(pair: Pair) -> Vec<Bitext> {
    column(pair.source).zip(column(pair.target)).map(Into::into).collect()
}

fn column(lang: Lang) -> impl Iterator<Item = String> {
    let mut rows = TABLE.lines().map(|row| row.split('\t'));
    let index = rows.next().and_then(|mut codes| codes.position(|code| code == lang.as_str()));
    rows.filter_map(move |mut row| row.nth(index?).map(String::from))
}
