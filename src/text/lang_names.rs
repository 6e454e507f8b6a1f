//! What languages are called.

use super::{Lang, detect::to_whatlang};

/// The language's code, if its name is not known.
pub fn english_name(lang: Lang) -> String {
    names(lang).map_or_else(|| lang.to_string(), |[english, _]| english.to_owned())
}

/// Whether `name` is the language's code, or its name in English or in the language itself, in any case.
pub(super) fn is_name_of(lang: Lang, name: &str) -> bool {
    name.parse().is_ok_and(|named: Lang| named == lang)
        || names(lang).into_iter().flatten().any(|known| known.to_lowercase() == name.to_lowercase())
}

/// In English, and in the language itself.
fn names(lang: Lang) -> Option<[&'static str; 2]> {
    match to_whatlang(lang)? {
        // whatlang names the spoken language, Mandarin.
        whatlang::Lang::Cmn => Some(["Chinese", "中文"]),
        known => Some([known.eng_name(), known.name()]),
    }
}
