//! Reads plain text, in which people still write Markdown's emphasis and links, and the odd pair of tags.

use std::{collections::HashSet, ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    indented_code,
    lexeme::{self, Kind, Lexeme},
};
use crate::translate::protect::{CODE, protected};

/// A match's one group is the text inside a pair of marks, or the name of a tag. Code has none.
static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    let wrapped = [r"\*\*\*", r"\*\*", r"\*", "~~", "__", "_"].map(|mark| {
        format!(r"(?-u:\b{{start-half}}){mark}([\p{{L}}\p{{N}}](?:[^*_~`\n]*[^*_~`\s])?){mark}(?-u:\b{{end-half}})")
    });
    let (link, tag) = (r"!?\[([^\[\]\n]+)\]\((?:[^\s()]|\([^\s()]*\))+\)", r"</?([a-zA-Z0-9]+)(?: [^<>\n]*)?/?>");
    // Addresses and placeholders may hold what looks like emphasis.
    let verbatim = r"://[^\s<>]+|\{[^{}\n]*\}";
    Regex::new(&format!("{CODE}|{verbatim}|{link}|{tag}|{}", wrapped.join("|"))).expect("the pattern is valid")
});

pub fn lexemes(source: &str) -> Vec<Lexeme> {
    let (mut lexemes, mut done) = (vec![], 0);
    let text = |range: Range<usize>| {
        (!range.is_empty()).then(|| Lexeme { kind: Kind::Text(source[range.clone()].into()), range })
    };
    for (kind, range) in marks_and_code(source) {
        lexemes.extend(text(done..range.start));
        done = range.end;
        lexemes.push(Lexeme { kind, range });
    }
    lexemes.extend(text(done..source.len()));
    lexeme::part_items(lexemes)
}

fn marks_and_code(source: &str) -> Vec<(Kind, Range<usize>)> {
    let (mut found, mut done) = (vec![], 0);
    let mut blocks = indented_code::blocks(source);
    if !blocks.is_empty() {
        // The lines of an ICU message are indented too.
        let whole = protected(source);
        let around = |at: usize| whole.get(whole.partition_point(|range| range.end <= at));
        blocks.retain(|block| around(block.start).is_none_or(|range| range.start >= block.start));
    }
    for block in blocks.into_iter().map(Some).chain([None]) {
        let prose = &source[done..block.as_ref().map_or(source.len(), |block| block.start)];
        found.extend(marks(prose).into_iter().map(|(kind, range)| (kind, done + range.start..done + range.end)));
        if let Some(block) = block {
            done = block.end;
            found.push((Kind::Break, block));
        }
    }
    found
}

fn marks(source: &str) -> Vec<(Kind, Range<usize>)> {
    let closed: HashSet<_> = source.split("</").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)).collect();
    let mut marks = vec![];
    for found in MARKUP.captures_iter(source) {
        let (whole, Some(inner)) = (found.get_match(), found.iter().skip(1).flatten().next()) else { continue };
        let (markup, name) = (whole.as_str(), inner.as_str());
        if markup.starts_with("</") {
            marks.push((Kind::Close(name.into()), whole.range()));
        } else if markup.starts_with('<') {
            // A tag that is never closed is a placeholder, such as <name>.
            let kind =
                if name == "br" { Some(Kind::Break) } else { closed.contains(name).then(|| Kind::Open(name.into())) };
            marks.extend(kind.map(|kind| (kind, whole.range())));
        } else if !markup.starts_with("__") || name.contains(' ') {
            marks.push((Kind::Open(String::new()), whole.start()..inner.start()));
            marks.push((Kind::Close(String::new()), inner.end()..whole.end()));
        }
    }
    marks
}
