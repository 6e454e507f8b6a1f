//! A row of a table, a JSON record or a unit of a translation memory: the same text in several languages.

use super::clean;
use crate::text::{Lang, Pair};

/// The variants of a sentence are never larger, so more need not be held in memory.
const MAX_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Variants {
    segments: Vec<(Lang, String)>,
    bytes: usize,
}

/// The variants, sorted by whether they are parallel text.
#[derive(Default)]
pub struct Contents {
    pub translations: Vec<(Pair, [String; 2])>,
    /// Segments that have no translation, or are not like sentences.
    pub others: Vec<(Lang, String)>,
}

impl Variants {
    /// Begins a cell or a variant. Two of one language, such as de-DE and de-CH, stay apart.
    pub fn begin_segment(&mut self, lang: Lang) {
        self.segments.push((lang, String::new()));
    }

    /// Returns whether there is room for more.
    pub fn add(&mut self, paragraph: &str) -> bool {
        if let Some((_, text)) = self.segments.last_mut() {
            text.extend([if text.is_empty() { "" } else { " " }, paragraph]);
        }
        self.bytes += paragraph.len();
        self.bytes <= MAX_BYTES
    }

    /// Pairs each segment with the source, whose language is that of the file's first translation.
    pub fn into_contents(mut self, source_lang: &mut Option<Lang>, is_cleaned: bool) -> Contents {
        let mut contents = Contents::default();
        self.segments.retain(|(_, text)| !text.is_empty());
        self.segments.sort_by_key(|(lang, _)| Some(*lang) != *source_lang);
        let mut segments = self.segments.into_iter().map(|(lang, text)| (lang, tidy(&text, is_cleaned), text));
        let Some((lang, source, whole_source)) = segments.next() else { return contents };
        for (target_lang, target, whole) in segments {
            match source.clone().zip(target).filter(|_| target_lang != lang) {
                // Translation tools fill in the source where nobody has translated yet.
                Some((source, target)) if is_cleaned && source == target => {}
                Some(both) => contents.translations.push((Pair { source: lang, target: target_lang }, both.into())),
                None => contents.others.push((target_lang, whole)),
            }
        }
        if contents.translations.is_empty() {
            contents.others.insert(0, (lang, whole_source));
        } else {
            source_lang.get_or_insert(lang);
        }
        contents
    }
}

/// On one line and without tabs, or `None` if it is unfit to keep as it is.
fn tidy(segment: &str, is_cleaned: bool) -> Option<String> {
    if !is_cleaned {
        return Some(segment.replace(['\r', '\n', '\t'], " "));
    }
    let normal = clean::normalise(segment);
    let text = clean::without_bullet(normal.trim_end());
    (clean::fault(text).is_none() && !clean::is_garbled(text)).then(|| text.into())
}
