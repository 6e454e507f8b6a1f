//! What every format is read into.

use std::ops::Range;

/// Elements nested deeper than this end sentences, which bounds all recursion over them.
const DEEPEST: usize = 32;

pub struct Lexeme {
    pub kind: Kind,
    /// Where it is in the source. The lexemes of a text cover all of it.
    pub range: Range<usize>,
}

#[derive(PartialEq)]
pub enum Kind {
    /// With its character references resolved.
    Text(String),
    /// The start of an inline element, and the name that pairs it with its end.
    Open(String),
    Close(String),
    /// Markup that acts as a word of the sentence.
    Object,
    /// Markup that sits between words, or inside one.
    Point,
    /// Markup that parts two words in place of a space.
    Gap,
    /// Markup that ends a sentence.
    Break,
}

impl Lexeme {
    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }
}

/// A tag without a partner in its own run of text cannot move, so the run ends there.
pub fn break_at_unpaired(lexemes: &mut [Lexeme]) {
    let mut open: Vec<usize> = vec![];
    for index in 0..lexemes.len() {
        let is_sound = match &lexemes[index].kind {
            Kind::Open(_) if open.len() < DEEPEST => {
                open.push(index);
                true
            }
            Kind::Close(name) => {
                open.pop_if(|start| matches!(&lexemes[*start].kind, Kind::Open(opened) if opened == name)).is_some()
            }
            Kind::Open(_) | Kind::Break => false,
            Kind::Text(_) | Kind::Object | Kind::Point | Kind::Gap => true,
        };
        if !is_sound {
            open.drain(..).chain([index]).for_each(|index| lexemes[index].kind = Kind::Break);
        }
    }
    open.into_iter().for_each(|index| lexemes[index].kind = Kind::Break);
}

/// The text next to a lexeme, across inline tags. `lexemes` starts at its neighbour.
pub fn nearest_text<'a>(mut lexemes: impl Iterator<Item = &'a Lexeme>) -> &'a str {
    let neighbour =
        lexemes.by_ref().take(DEEPEST).find(|lexeme| !matches!(lexeme.kind, Kind::Open(_) | Kind::Close(_)));
    neighbour.and_then(Lexeme::text).unwrap_or_default()
}

/// An empty element with a space on its left, and no word on its right, fills the place of a word: "Click <img/>."
pub fn stands_as_word(lexemes: &[Lexeme], index: usize) -> bool {
    let (before, after) = (nearest_text(lexemes[..index].iter().rev()), nearest_text(lexemes[index + 1..].iter()));
    !before.ends_with(|c: char| c.is_alphanumeric() || ".,;:!?".contains(c))
        && !after.starts_with(char::is_alphanumeric)
}

/// Parts the items of a menu, which are inline elements side by side: `<a>Home</a><a>About us</a>`.
pub fn part_items(lexemes: Vec<Lexeme>) -> Vec<Lexeme> {
    let starts_item = |index: usize| {
        let Kind::Open(name) = &lexemes[index].kind else { return false };
        let is_spaced = index > 0 && lexemes[index - 1].text().is_some_and(|text| text.trim().is_empty());
        let before = &lexemes[..index - usize::from(is_spaced)];
        let follows_twin =
            before.last().is_some_and(|last| matches!(&last.kind, Kind::Close(closed) if closed == name));
        let ends_word =
            || nearest_text(before.iter().rev()).ends_with(|c: char| !c.is_uppercase() && !c.is_whitespace());
        follows_twin
            && nearest_text(lexemes[index..].iter()).starts_with(char::is_uppercase)
            && if is_spaced { name == "a" } else { ends_word() }
    };
    let starts: Vec<_> = (0..lexemes.len()).map(starts_item).collect();
    let with_break = |(lexeme, starts): (Lexeme, bool)| {
        let gap = starts.then_some(Lexeme { kind: Kind::Break, range: lexeme.range.start..lexeme.range.start });
        gap.into_iter().chain([lexeme])
    };
    lexemes.into_iter().zip(starts).flat_map(with_break).collect()
}
