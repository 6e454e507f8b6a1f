//! Chooses the columns of a table, or the fields of JSON records, that hold the text.

use std::collections::BTreeSet;

use crate::text::{
    Lang,
    detect::is_detectable,
    upload::{ReadError, ReadOptions, clean, identifier::Identifier},
};

/// Names that mark a column as the text.
const TEXT_NAMES: [&str; 6] = ["text", "texte", "sentence", "sentences", "satz", "content"];

pub struct Column<'a> {
    /// Its header, or its number if it has none.
    pub name: String,
    /// Its cells in the first rows.
    pub cells: Vec<&'a str>,
}

pub fn is_text_name(name: &str) -> bool {
    TEXT_NAMES.iter().any(|known| same_name(known, name))
}

pub fn same_name(one: &str, other: &str) -> bool {
    let key = |name| clean::normalise(name).trim_end().to_lowercase();
    key(one) == key(other)
}

/// The index of each column to read, with its language where the columns are translations of each other.
pub fn choose(columns: &[Column], options: &ReadOptions) -> Result<Vec<(usize, Option<Lang>)>, ReadError> {
    let chosen = choose_indexes(columns, options)?;
    // Several are chosen only if each has a language of its own.
    let is_parallel = chosen.len() > 1 && options.lang.is_none();
    Ok(chosen.into_iter().map(|index| (index, is_parallel.then(|| columns[index].lang()).flatten())).collect())
}

fn choose_indexes(columns: &[Column], options: &ReadOptions) -> Result<Vec<usize>, ReadError> {
    let all: Vec<_> = (0..columns.len()).collect();
    if let Some(wanted) = &options.column {
        let named: Vec<_> = all.iter().copied().filter(|&index| same_name(&columns[index].name, wanted)).collect();
        let numbered = wanted.parse::<usize>().ok().filter(|number| (1..=columns.len()).contains(number));
        return match (&named[..], numbered) {
            ([_], _) => Ok(named),
            ([], Some(number)) => Ok(vec![number - 1]),
            ([], None) => Err(ask(&format!("the file has no column {wanted:?}"), columns, &all)),
            _ => Err(ReadError::Ambiguous(format!(
                "several columns are named {wanted:?}; name the column by its number"
            ))),
        };
    }
    let with_words = |least| all.iter().copied().filter(|&index| columns[index].has_words(least)).collect::<Vec<_>>();
    let candidates = [3, 1].into_iter().map(with_words).find(|found| !found.is_empty());
    let candidates = candidates.ok_or_else(|| ReadError::NoText("no column holds words".to_owned()))?;
    if candidates.len() == 1 {
        return Ok(candidates);
    }
    let named: Vec<_> = candidates.iter().copied().filter(|&index| is_text_name(&columns[index].name)).collect();
    by_language(columns, &candidates, options.lang)
        // A label, such as the name of a source, is neither the text nor its translation.
        .filter(|chosen| chosen.iter().all(|&index| columns[index].varies()))
        .or((named.len() == 1).then_some(named))
        .ok_or_else(|| ask("several columns hold text", columns, &candidates))
}

/// Where each column has a language of its own: the one in `wanted`, or else all of them.
fn by_language(columns: &[Column], candidates: &[usize], wanted: Option<Lang>) -> Option<Vec<usize>> {
    let langs: Vec<_> = candidates.iter().map(|&index| columns[index].lang()).collect::<Option<_>>()?;
    if langs.iter().collect::<BTreeSet<_>>().len() < langs.len() {
        return None;
    }
    let own = langs.iter().position(|&lang| Some(lang) == wanted);
    Some(own.map_or_else(|| candidates.to_vec(), |position| vec![candidates[position]]))
}

fn ask(problem: &str, columns: &[Column], choices: &[usize]) -> ReadError {
    let names: Vec<_> = choices.iter().take(20).map(|&index| format!("{:?}", columns[index].name)).collect();
    ReadError::Ambiguous(format!("{problem}; name the column to read, one of {}", names.join(", ")))
}

impl Column<'_> {
    /// Whether a third of its filled cells have so many words. Where a script has no spaces, a letter is a word.
    fn has_words(&self, least: usize) -> bool {
        let is_word = |token: &&str| token.contains(char::is_alphabetic) && !token.contains(char::is_numeric);
        let words = |cell: &str| {
            cell.split_whitespace().filter(is_word).count() + cell.chars().filter(|c| ('ぁ'..='鿿').contains(c)).count()
        };
        let filled = self.cells.iter().filter(|cell| !cell.trim().is_empty()).count();
        filled > 0 && self.cells.iter().filter(|cell| words(cell) >= least).count() * 3 >= filled
    }

    fn varies(&self) -> bool {
        let filled: Vec<_> = self.cells.iter().filter(|cell| !cell.trim().is_empty()).collect();
        filled.iter().collect::<BTreeSet<_>>().len() * 5 > filled.len()
    }

    /// From its text or, if that is too little, from a name such as "de".
    fn lang(&self) -> Option<Lang> {
        let named = || self.name.rsplit('.').next()?.parse().ok().filter(|&lang| is_detectable(lang));
        Identifier::expecting(None).identify(&self.cells.join(" ")).or_else(named)
    }
}
