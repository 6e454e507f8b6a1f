//! Reads XML documents and fragments, with the inline tags of XLIFF 1.2 and 2.

use std::fmt;

use quick_xml::{
    Reader,
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};

use super::lexeme::{self, Kind, Lexeme};
use crate::translate::TagRules;

/// XLIFF's elements around text.
const WRAPPERS: [&str; 3] = ["g", "mrk", "pc"];
/// XLIFF's stand-ins for the original's markup. What they hold is code.
const PLACEHOLDERS: [&str; 5] = ["x", "ph", "it", "ut", "cp"];
const STARTS: [&str; 4] = ["bx", "bpt", "sc", "sm"];
const ENDS: [&str; 4] = ["ex", "ept", "ec", "em"];

#[derive(Debug, thiserror::Error)]
#[error("the text is not well-formed XML at byte {position}: {cause}")]
pub struct MarkupError {
    position: u64,
    cause: String,
}

fn malformed(reader: &Reader<&[u8]>, cause: impl fmt::Display) -> MarkupError {
    MarkupError { position: reader.buffer_position(), cause: cause.to_string() }
}

/// An element, by the indices of its lexemes.
struct Element {
    name: String,
    first: usize,
    last: usize,
    parent: usize,
    /// Whether text stands directly inside it, which makes its children part of that text.
    has_text: bool,
    /// Whether `xml:space="preserve"` applies to it.
    keeps_space: bool,
}

/// The lexemes, and where those start whose line ends and indentation count.
type Reading = (Vec<Lexeme>, Vec<usize>);

pub fn lexemes(source: &str, rules: &TagRules) -> Result<Reading, MarkupError> {
    let ((mut lexemes, preformatted), elements) = read(source, rules)?;
    let mut is_inline = vec![false; elements.len()];
    for (index, Element { name, first, last, parent, .. }) in elements.iter().enumerate().skip(1) {
        let is_xliff = [&WRAPPERS[..], &PLACEHOLDERS, &STARTS].iter().any(|names| names.contains(&name.as_str()))
            || ENDS.contains(&name.as_str()) && first == last;
        let is_in_text = elements[*parent].has_text || is_inline[*parent] || !rules.outline_detection;
        is_inline[index] =
            !rules.splitting.contains(name) && (is_xliff || is_in_text || rules.non_splitting.contains(name));
        if !is_inline[index] {
            [*first, *last].into_iter().for_each(|lexeme| lexemes[lexeme].kind = Kind::Break);
        } else if lexemes[*first].kind == Kind::Point && lexeme::stands_as_word(&lexemes, *first) {
            lexemes[*first].kind = Kind::Object;
        }
    }
    Ok((lexemes, preformatted))
}

/// The first element is the fragment itself.
fn read(source: &str, rules: &TagRules) -> Result<(Reading, Vec<Element>), MarkupError> {
    let body = source.trim_start_matches('\u{feff}');
    let (mut reader, mut lexemes, mut current) = (Reader::from_str(body), Vec::<Lexeme>::new(), 0);
    let mut elements =
        vec![Element { name: String::new(), first: 0, last: 0, parent: 0, has_text: false, keeps_space: false }];
    let mut preformatted = vec![];
    let position = |reader: &Reader<&[u8]>| source.len() - body.len() + reader.buffer_position() as usize;
    loop {
        let (start, index) = (position(&reader), lexemes.len());
        let event = reader.read_event().map_err(|error| malformed(&reader, error))?;
        let kind = match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                let (name, is_empty) = (tag.name().0.to_owned(), matches!(event, Event::Empty(_)));
                let kind = whole_element(tag, is_empty, rules);
                elements.push(Element {
                    name: name.clone(),
                    first: index,
                    last: index,
                    parent: current,
                    has_text: false,
                    keeps_space: attribute(tag, "xml:space")
                        .map_or(elements[current].keeps_space, |it| it == "preserve"),
                });
                if kind.is_none() {
                    current = elements.len() - 1;
                } else if !is_empty {
                    reader.read_to_end(tag.name()).map_err(|error| malformed(&reader, error))?;
                }
                kind.unwrap_or(Kind::Open(name))
            }
            Event::End(tag) => {
                elements[current].last = index;
                current = elements[current].parent;
                Kind::Close(tag.name().0.into())
            }
            Event::Text(text) => Kind::Text(text.to_string()),
            Event::CData(text) => Kind::Text(text.to_string()),
            Event::GeneralRef(reference) => {
                let character = reference.resolve_char_ref().map_err(|error| malformed(&reader, error))?;
                let text = character.map(String::from).or(resolve_predefined_entity(reference).map(String::from));
                text.map_or(Kind::Object, Kind::Text)
            }
            Event::Comment(_) | Event::PI(_) => Kind::Point,
            Event::Decl(_) | Event::DocType(_) => Kind::Break,
            Event::Eof if current == 0 => return Ok(((lexemes, preformatted), elements)),
            Event::Eof => return Err(malformed(&reader, format!("<{}> is never closed", elements[current].name))),
        };
        elements[current].has_text |= matches!(&kind, Kind::Text(text) if !text.trim().is_empty());
        preformatted.extend(elements[current].keeps_space.then_some(start));
        lexemes.push(Lexeme { kind, range: start..position(&reader) });
    }
}

fn attribute(tag: &BytesStart, key: &str) -> Option<String> {
    tag.try_get_attribute(key).ok().flatten().map(|attribute| attribute.value.into_owned())
}

/// What an element is as one lexeme, if it has no content to translate.
fn whole_element(tag: &BytesStart, is_empty: bool, rules: &TagRules) -> Option<Kind> {
    let name = tag.name().0;
    let attribute = |key| attribute(tag, key);
    let pair = ["rid", "startRef", "i", "id"].into_iter().find_map(attribute).map(|id| format!("#{id}"));
    let is_ignored = rules.ignore.iter().any(|ignored| ignored == name)
        || ["translate", "its:translate"].into_iter().any(|key| attribute(key).as_deref() == Some("no"))
        || attribute("mtype").as_deref() == Some("protected");
    // Other vocabularies use these short names too, for elements with text and without an id.
    let is_code = is_empty || name.len() == 3;
    match pair {
        Some(pair) if is_code && STARTS.contains(&name) => Some(Kind::Open(pair)),
        Some(pair) if is_code && ENDS.contains(&name) => Some(Kind::Close(pair)),
        _ if is_empty => Some(Kind::Point),
        _ if is_ignored => Some(Kind::Object),
        Some(_) if PLACEHOLDERS.contains(&name) => Some(Kind::Point),
        _ => None,
    }
}
