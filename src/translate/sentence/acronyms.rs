//! Tells a word in capitals from an acronym. A model's vocabulary serves as the dictionary, but any two or three letters
//! are a token, so the short words are listed.

use std::ops::Range;

use anyhow::Result;

use super::capitals::capitalized;
use crate::{
    model::{Model, Token},
    text::{Lang, is_listed},
};

/// For each language: its articles, and the words that the vocabulary does not vouch for.
const LISTS: [(&str, &str, &str); 4] = [
    (
        "en",
        "the a an",
        "abort add ago all and any are as ask at bad be big box boy but buy by can car cut day did do dog dry eat end \
         far few fix fly for fun go got had has he her him his hot how if in is job key let lot low man may me my new no \
         nor not now of off old on one or our out own pay red retry run say see set she six so ten the to too top try \
         two undo up use was way we wet why win yes yet you",
    ),
    (
        "de",
        "der die das den dem des ein eine einem einen einer eines am im vom beim zum zur",
        "ab alt an auf aus bei bin bis da das dem den der die du ein er es für gar gut hat ich ihm ihn ihr ist ja mal \
         mir mit neu nie nun nur ob oft rot senden sie so tag und uns von vor vorsicht war was wer wie wir wo zu",
    ),
    (
        "fr",
        "le la les du des au",
        "bas bon car ce de des du en est et ici il je la le les mal ne ni non nul ou oui où par pas peu que qui sur tu \
         tôt une",
    ),
    ("ro", "", "azi bun cu da dar din ei el fi mai mic noi nou nu rău sau tot tu voi în și"),
];
/// Acronyms that spell a word.
const ACRONYMS: &str = "aids post reach rest sida soap swift";
/// Short words that are acronyms after an article, as are all words of two letters.
const ACRONYMS_AFTER_ARTICLE: &str = "man mit who";
/// A word in capitals beside one of these is a name from a programming language: "the FLOOR function".
const KINDS_OF_NAME: &str = "anweisung clause fonction function functions funktion keyword klausel operator \
                             schlüsselwort statement";
/// A word of several tokens needs one of its language's endings. Without one it may be a brand, such as a medicine's.
const ENDINGS: [(&str, &str); 4] = [
    ("en", "ed ing ly"),
    ("de", "bar eln en ern heit ig isch keit lich los ung"),
    ("fr", "er ez ment tion"),
    ("ro", "are ere ire ți"),
];
/// The tokens of a word are longer than this on average. Those of an acronym are shorter.
const LETTERS_A_TOKEN: usize = 3;

/// What a word in capitals is, and how it would be written in running text.
pub enum Reading {
    Word(String),
    Doubtful(String),
    Acronym,
}

impl Reading {
    pub fn of(text: &str, range: Range<usize>, model: &Model, lang: Lang) -> Result<Self> {
        let (before, word, after) = (&text[..range.start], &text[range.clone()], &text[range.end..]);
        let (small, letters) = (word.to_lowercase(), word.chars().count());
        let (_, listed) = lists(lang);
        let follows_article = before.split_whitespace().next_back().is_some_and(|previous| is_article(previous, lang));
        if is_listed(ACRONYMS, &small)
            || follows_article && (letters == 2 || is_listed(ACRONYMS_AFTER_ARTICLE, &small))
            || is_identifier(before, after)
            || is_spelled_out(before, word)
        {
            return Ok(Self::Acronym);
        }
        let (rarity, usual) = usual_form(&small, model, lang)?;
        Ok(if is_listed(listed, &small) {
            Self::Word(usual)
        } else if letters > 1 && Rarity::of(word, model)? < rarity {
            Self::Acronym
        } else if letters > LETTERS_A_TOKEN * rarity.tokens && (rarity.tokens == 1 || has_ending(&small, lang)) {
            Self::Word(usual)
        } else {
            Self::Doubtful(usual)
        })
    }
}

fn has_ending(word: &str, lang: Lang) -> bool {
    let endings = ENDINGS.iter().filter(|list| list.0 == lang.as_str());
    endings.flat_map(|list| list.1.split(' ')).any(|ending| word.ends_with(ending))
}

/// Whether `word` opens a bracket after the words whose initials it is: "toxic epidermal necrolysis (TEN)".
fn is_spelled_out(before: &str, word: &str) -> bool {
    let Some(words) = before.strip_suffix('(') else { return false };
    let initials = words.rsplit([' ', '-']).filter_map(|word| word.chars().next()).flat_map(char::to_uppercase);
    initials.take(word.chars().count()).eq(word.chars().rev())
}

/// Whether the text around a word makes it a name in code: "FLOOR.MATH", "SUM(", "a WHERE clause".
fn is_identifier(before: &str, after: &str) -> bool {
    let is_dotted = before.strip_suffix('.').is_some_and(|rest| rest.ends_with(char::is_uppercase))
        || after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let parts = |c: char| !c.is_alphabetic();
    let neighbours = [before.trim_end().rsplit(parts).next(), after.trim_start_matches([' ', '-']).split(parts).next()];
    let names_kind = |word: &str| word.contains(char::is_lowercase) && is_listed(KINDS_OF_NAME, &word.to_lowercase());
    is_dotted || after.starts_with('(') && !after.starts_with("(S)") || neighbours.into_iter().flatten().any(names_kind)
}

/// A vocabulary has tokens for what is frequent, and lists the most frequent first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rarity {
    tokens: usize,
    rarest: Option<Token>,
}

impl Rarity {
    fn of(word: &str, model: &Model) -> Result<Self> {
        let tokens = model.tokenizer().encode(word)?;
        // The space before a word may be a token of its own.
        let starts_with_space = tokens.len() > 1 && model.tokenizer().decode(&tokens[..1])?.trim().is_empty();
        Ok(Self { tokens: tokens.len() - usize::from(starts_with_space), rarest: tokens.into_iter().max() })
    }
}

/// Names and German nouns have a capital, and capitals write "ß" as "SS".
fn usual_form(small: &str, model: &Model, lang: Lang) -> Result<(Rarity, String)> {
    let sharp = if lang.as_str() == "de" { small.replace("ss", "ß") } else { small.into() };
    let mut usual = (Rarity::of(small, model)?, small.to_owned());
    for form in [capitalized(small), capitalized(&sharp), sharp] {
        usual = usual.min((Rarity::of(&form, model)?, form));
    }
    Ok(usual)
}

pub fn is_article(word: &str, lang: Lang) -> bool {
    is_listed(lists(lang).0, &word.to_lowercase())
}

fn lists(lang: Lang) -> (&'static str, &'static str) {
    LISTS.iter().find(|list| list.0 == lang.as_str()).map_or(("", ""), |list| (list.1, list.2))
}
