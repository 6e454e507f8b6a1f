//! The encoding that HTML or XML says it is in.

use std::{ops::Range, sync::LazyLock};

use encoding_rs::Encoding;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use regex::Regex;

use super::is_listed;

/// Any other element begins the body, as does text outside the titles and code.
const HEAD_ELEMENTS: &str = "base head html link meta";
const TITLES_AND_CODE: &str = "noscript script style title";

static XML_NAME: LazyLock<Regex> = LazyLock::new(|| name_after(r#"\A\x{feff}?\s*<\?xml\s[^>]*?\bencoding\s*=\s*["']"#));
static META_NAME: LazyLock<Regex> = LazyLock::new(|| name_after(r#"[\s/;"']charset\s*=\s*["']?\s*"#));

/// Makes markup that is to be written in UTF-8 say so, if it declares another encoding.
pub fn declaring_utf8(mut markup: String, is_html: bool) -> String {
    for name in declared_names(&markup, is_html).into_iter().rev() {
        if !markup[name.clone()].eq_ignore_ascii_case("utf-8") {
            markup.replace_range(name, "UTF-8");
        }
    }
    markup
}

/// What the start of a file declares, if it is markup.
pub fn declared_encoding(start: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(start);
    let mut names = declared_names(&start, true).into_iter();
    names.find_map(|name| Encoding::for_label_no_replacement(start[name].as_bytes()))
}

/// In order. XHTML may declare its encoding in both ways.
fn declared_names(markup: &str, is_html: bool) -> Vec<Range<usize>> {
    let tags = if is_html { declaring_tags(markup) } else { vec![] };
    let in_tags = tags.into_iter().filter_map(|tag| find_name(&META_NAME, markup, tag));
    find_name(&XML_NAME, markup, 0..markup.len()).into_iter().chain(in_tags).collect()
}

/// The `meta` tags before the body that name an encoding.
fn declaring_tags(html: &str) -> Vec<Range<usize>> {
    let mut emitter = DefaultEmitter::<usize>::new_with_span();
    emitter.naively_switch_states(true);
    let (mut tags, mut allows_text) = (vec![], false);
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::StartTag(tag) => {
                let name = String::from_utf8_lossy(&tag.name);
                allows_text = is_listed(TITLES_AND_CODE, &name);
                if !allows_text && !is_listed(HEAD_ELEMENTS, &name) {
                    break;
                }
                tags.extend((name == "meta" && names_encoding(&tag)).then_some(tag.span.start..tag.span.end));
            }
            Token::EndTag(_) => allows_text = false,
            Token::String(text) if !allows_text && !is_blank(&text) => break,
            _ => {}
        }
    }
    tags
}

fn names_encoding(meta: &StartTag<usize>) -> bool {
    let attribute = |name: &[u8]| meta.attributes.get(name);
    attribute(b"charset").is_some()
        || attribute(b"http-equiv").is_some_and(|header| header.eq_ignore_ascii_case(b"content-type"))
}

fn is_blank(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).chars().all(|c| c.is_whitespace() || c == '\u{feff}')
}

fn name_after(start: &str) -> Regex {
    Regex::new(&format!("(?i){start}(?<name>[a-z0-9_:.-]+)")).expect("the pattern is valid")
}

fn find_name(pattern: &Regex, markup: &str, within: Range<usize>) -> Option<Range<usize>> {
    let name = pattern.captures(markup.get(within.clone())?)?.name("name")?;
    Some(within.start + name.start()..within.start + name.end())
}
