//! How a model is told a pair: the tokens around a source sentence, and before its translation.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Token;
use crate::text::{Lang, Pair};

/// The member that stands for a macrolanguage, in models that only have tags for its members.
const MEMBERS: [(&str, &str); 21] = [
    ("ar", "arb"),
    ("ay", "ayr"),
    ("az", "azj"),
    ("et", "ekk"),
    ("fa", "pes"),
    ("ff", "fuv"),
    ("ku", "kmr"),
    ("lv", "lvs"),
    ("mg", "plt"),
    ("mn", "khk"),
    ("ms", "zsm"),
    ("ne", "npi"),
    ("no", "nob"),
    ("om", "gaz"),
    ("or", "ory"),
    ("ps", "pbt"),
    ("qu", "quy"),
    ("sw", "swh"),
    ("uz", "uzn"),
    ("yi", "ydd"),
    ("zh", "cmn"),
];

#[derive(Clone, Debug, Default)]
pub struct Framing {
    /// The text that goes before a source sentence.
    pub prompt: Option<fn(Pair) -> String>,
    pub before_source: Vec<Mark>,
    pub after_source: Vec<Mark>,
    /// The decoder's first input, and any tokens that it is then made to write.
    pub before_target: Vec<Mark>,
    pub tags: Tags,
    /// The codes of the languages that have an embedding, which is added to each of their tokens.
    pub languages: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Token(Token),
    SourceTag,
    TargetTag,
}

/// The code and the token that name each language.
#[derive(Clone, Debug, Default)]
pub struct Tags(BTreeMap<Lang, (String, Token)>);

impl Framing {
    pub fn ensure_knows(&self, pair: Pair) -> Result<()> {
        for mark in self.marks() {
            let lang = if matches!(mark, Mark::SourceTag) { pair.source } else { pair.target };
            ensure!(self.token(mark, pair).is_some(), "its tokenizer has no tag for the language {lang}");
        }
        for lang in [pair.source, pair.target].into_iter().filter(|_| !self.languages.is_empty()) {
            ensure!(self.language_row(lang).is_some(), "it has no embedding for the language {lang}");
        }
        Ok(())
    }

    pub(super) fn language_row(&self, lang: Lang) -> Option<usize> {
        self.languages.iter().position(|code| code == lang.as_str())
    }

    /// Leaves out the tags of languages that the model does not know.
    pub fn tokens(&self, marks: &[Mark], pair: Pair) -> Vec<Token> {
        marks.iter().filter_map(|&mark| self.token(mark, pair)).collect()
    }

    /// Every token that it may use.
    pub fn all_tokens(&self) -> impl Iterator<Item = Token> {
        let fixed = self.marks().filter_map(|mark| if let Mark::Token(token) = mark { Some(token) } else { None });
        fixed.chain(self.tags.0.values().map(|&(_, token)| token))
    }

    fn marks(&self) -> impl Iterator<Item = Mark> {
        [&self.before_source, &self.after_source, &self.before_target].into_iter().flatten().copied()
    }

    fn token(&self, mark: Mark, pair: Pair) -> Option<Token> {
        match mark {
            Mark::Token(token) => Some(token),
            Mark::SourceTag => Some(self.tags.of(pair.source)?.1),
            Mark::TargetTag => Some(self.tags.of(pair.target)?.1),
        }
    }
}

impl Tags {
    /// `code_in` finds a code such as `de`, `deu_Latn` or `de_DE` in a piece that is a tag.
    ///
    /// Of several for one language it takes the simplified script for Chinese, then a bare code, then the Latin script.
    pub fn among(pieces: impl Iterator<Item = (String, Token)>, code_in: fn(&str) -> Option<&str>) -> Self {
        let mut codes: Vec<_> =
            pieces.filter_map(|(piece, token)| Some((code_in(&piece)?.to_owned(), token))).collect();
        codes.sort_by_key(|(code, _)| {
            (!code.ends_with("_Hans"), code.contains('_'), !code.ends_with("_Latn"), code.clone())
        });
        Self(codes.into_iter().rev().filter_map(|(code, token)| Some((code.parse().ok()?, (code, token)))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn code(&self, lang: Lang) -> Option<&str> {
        Some(&self.of(lang)?.0)
    }

    fn of(&self, lang: Lang) -> Option<&(String, Token)> {
        let code = lang.as_str();
        let long = isolang::Language::from_639_1(code).map(|language| language.to_639_3());
        let member = MEMBERS.iter().find(|(whole, _)| *whole == code).map(|(_, member)| *member);
        [Some(code), member, long].into_iter().flatten().find_map(|code| self.0.get(&code.parse().ok()?))
    }
}
