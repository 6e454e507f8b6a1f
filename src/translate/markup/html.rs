//! Reads HTML, which is never malformed: a browser makes something of any text.

use std::ops::Range;

use html5gum::{DefaultEmitter, StartTag, Tokenizer};

use super::lexeme::{self, Kind, Lexeme, nearest_text};
use crate::{text::is_listed, translate::TagRules};

const INLINE: &str = "a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q ruby s small span \
                      strike strong sub sup time u";
const EMPTY: &str = "area base br col embed hr img input link meta param source track wbr";
/// Their content is not for translating, and they act as a word.
const INLINE_VERBATIM: &str = "code kbd math samp svg tt var";
const VERBATIM: &str = "iframe noembed noscript plaintext pre script style textarea xmp";
/// The next one of these ends the one before it.
const SELF_ENDING: &str = "dd dt li option p td th tr";
/// An end tag closes no more elements than this, which bounds the search for its start.
const MOST_UNCLOSED: usize = 512;

struct Tag {
    range: Range<usize>,
    name: String,
    form: Form,
    is_verbatim: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Start,
    End,
    Empty,
    Comment,
}

pub fn lexemes(source: &str, rules: &TagRules) -> Vec<Lexeme> {
    let (tags, mut lexemes, mut next, mut done) = (tags(source, rules), vec![], 0, 0);
    let text = |range: Range<usize>| {
        (!range.is_empty())
            .then(|| Lexeme { kind: Kind::Text(htmlize::unescape(&source[range.clone()]).into()), range })
    };
    while let Some(tag) = tags.get(next) {
        lexemes.extend(text(done..tag.range.start));
        let is_whole = tag.form == Form::Start && (tag.is_verbatim || is_footnote(&tags[next..], source));
        done = if is_whole { end_of_element(&tags[next..]).unwrap_or(source.len()) } else { tag.range.end };
        next += tags[next..].iter().take_while(|tag| tag.range.start < done).count();
        lexemes.push(Lexeme { kind: kind(tag, is_whole, rules), range: tag.range.start..done });
    }
    lexemes.extend(text(done..source.len()));
    lexeme::part_items(settle_empty_elements(lexemes, source))
}

fn tags(source: &str, rules: &TagRules) -> Vec<Tag> {
    let mut emitter = DefaultEmitter::<usize>::new_with_span();
    emitter.naively_switch_states(true);
    let other = |name: &[u8], form, range| {
        Some(Tag { range, name: String::from_utf8_lossy(name).into(), form, is_verbatim: false })
    };
    let tag = |found| match found {
        html5gum::Token::StartTag(start) => Some(start_tag(&start, rules)),
        html5gum::Token::EndTag(end) => other(&end.name, Form::End, end.span.start..end.span.end),
        html5gum::Token::Comment(comment) => other(b"", Form::Comment, comment.span.start..comment.span.end),
        html5gum::Token::Doctype(doctype) => other(b"", Form::Empty, doctype.span.start..doctype.span.end),
        html5gum::Token::ProcessingInstruction(it) => other(b"", Form::Comment, it.span.start..it.span.end),
        html5gum::Token::String(_) | html5gum::Token::Error(_) => None,
    };
    Tokenizer::new_with_emitter(source, emitter).flatten().filter_map(tag).collect()
}

fn start_tag(start: &StartTag<usize>, rules: &TagRules) -> Tag {
    let name = String::from_utf8_lossy(&start.name).into_owned();
    let has = |attribute: &[u8], value: &[u8]| {
        let values = start.attributes.get(attribute).map(|values| values.split(u8::is_ascii_whitespace));
        values.is_some_and(|mut values| values.any(|known| known.eq_ignore_ascii_case(value)))
    };
    let is_verbatim = is_listed(VERBATIM, &name)
        || is_listed(INLINE_VERBATIM, &name)
        || is_named_in(&rules.ignore, &name)
        || has(b"translate", b"no")
        || has(b"class", b"notranslate");
    let is_empty = is_listed(EMPTY, &name) || start.self_closing && !is_listed(VERBATIM, &name);
    Tag {
        range: start.span.start..start.span.end,
        form: if is_empty { Form::Empty } else { Form::Start },
        name,
        is_verbatim,
    }
}

fn is_named_in(names: &[String], name: &str) -> bool {
    names.iter().any(|listed| listed.eq_ignore_ascii_case(name))
}

fn kind(tag: &Tag, is_whole: bool, rules: &TagRules) -> Kind {
    let name = tag.name.as_str();
    let is_inline = [INLINE, INLINE_VERBATIM, "br img input wbr"].iter().any(|names| is_listed(names, name))
        || name.contains('-')
        || is_named_in(&rules.non_splitting, name)
        || is_named_in(&rules.ignore, name) && !is_listed(SELF_ENDING, name);
    match tag.form {
        Form::Comment => Kind::Point,
        _ if !is_inline || is_named_in(&rules.splitting, name) => Kind::Break,
        Form::Start if is_whole && tag.is_verbatim => Kind::Object,
        Form::Start if !is_whole => Kind::Open(name.into()),
        Form::End => Kind::Close(name.into()),
        Form::Start | Form::Empty => Kind::Point,
    }
}

/// A raised number after a word or a full stop, which the model would read as part of that word. "m<sup>2</sup>" is none.
fn is_footnote(tags: &[Tag], source: &str) -> bool {
    let before = &source[..tags[0].range.start];
    let letters = || before.chars().rev().take(3).take_while(|c| c.is_alphabetic()).count();
    if tags[0].name != "sup" || !(before.ends_with(['.', ',', ';', '!', '?', '”', '"']) || letters() == 3) {
        return false;
    }
    let Some(last) = tags.iter().take(6).position(|tag| tag.name == "sup" && tag.form == Form::End) else {
        return false;
    };
    tags[..=last].windows(2).all(|pair| !source[pair[0].range.end..pair[1].range.start].contains(char::is_alphabetic))
}

/// Where the element that the first tag opens ends: at its end tag, or where one is implied.
fn end_of_element(tags: &[Tag]) -> Option<usize> {
    let (name, mut open) = (&tags[0].name, Vec::<&str>::new());
    for tag in &tags[1..] {
        match tag.form {
            Form::Start if open.is_empty() && tag.name == *name && is_listed(SELF_ENDING, name) => {
                return Some(tag.range.start);
            }
            Form::Start => open.push(&tag.name),
            Form::End => match open.iter().rev().take(MOST_UNCLOSED).position(|opened| *opened == tag.name) {
                Some(unclosed) => open.truncate(open.len() - 1 - unclosed),
                None if tag.name == *name => return Some(tag.range.end),
                None if is_listed(INLINE, &tag.name) => {}
                None => return Some(tag.range.start),
            },
            Form::Empty | Form::Comment => {}
        }
    }
    None
}

/// A line break ends a sentence unless a small letter follows, and a picture may stand for a word.
fn settle_empty_elements(mut lexemes: Vec<Lexeme>, source: &str) -> Vec<Lexeme> {
    for index in 0..lexemes.len() {
        let Lexeme { kind, range } = &lexemes[index];
        let is = |name| *kind == Kind::Point && name_in(&source[range.clone()]).eq_ignore_ascii_case(name);
        let (before, after) = (nearest_text(lexemes[..index].iter().rev()), nearest_text(lexemes[index + 1..].iter()));
        if is("br") && !after.trim_start().starts_with(char::is_lowercase) {
            lexemes[index].kind = Kind::Break;
        } else if is("br") && !before.ends_with(char::is_whitespace) && !after.starts_with(char::is_whitespace) {
            lexemes[index].kind = Kind::Gap;
        } else if (is("img") || is("input"))
            && before.contains(char::is_alphabetic)
            && lexeme::stands_as_word(&lexemes, index)
        {
            lexemes[index].kind = Kind::Object;
        }
    }
    lexemes
}

fn name_in(tag: &str) -> &str {
    tag.trim_start_matches('<').split(|c: char| c.is_ascii_whitespace() || c == '/' || c == '>').next().unwrap_or(tag)
}
