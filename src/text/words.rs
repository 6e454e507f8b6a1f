//! Words, for matching terms and for aligning a sentence with its translation.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;

/// The byte ranges of the words in `text`. Each other character is a word of its own, except whitespace.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut chars = text.char_indices().peekable();
    std::iter::from_fn(move || {
        let (start, first) = chars.find(|(_, c)| !c.is_whitespace())?;
        while chars
            .next_if(|&(_, c)| first.is_alphanumeric() && is_combining_mark(c) || is_in_word(first) && is_in_word(c))
            .is_some()
        {}
        Some(start..chars.peek().map_or(text.len(), |(end, _)| *end))
    })
}

/// Whether `c` joins its neighbours into one word. Scripts without spaces show no words, so theirs do not.
pub fn is_in_word(c: char) -> bool {
    let is_unspaced = matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}');
    c.is_alphanumeric() && !is_unspaced
}

/// Whether `word` is in a list whose words are parted by spaces.
pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}
