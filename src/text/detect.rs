//! Language detection.
//!
//! No one library does it all. whichlang is fast enough for every sentence of an upload, but knows 16 languages and
//! always names one. whatlang knows 70 and says how sure it is, so it checks whichlang. lingua is much the best on a
//! word or two, but costs 5 MB a language, so only English, German, French and Romanian are built in.

use lingua::{LanguageDetector, LanguageDetectorBuilder};
use whatlang::{Detector, Info, Script};

use super::Lang;

/// A sentence with fewer letters says too little about its language.
const MIN_LETTERS: usize = 12;
/// From this length on, whichlang's choice is seldom wrong.
pub(super) const LONG_BYTES: usize = 60;
/// More text than this changes no verdict.
const SAMPLE_BYTES: usize = 2048;
/// How sure whatlang must be, between two languages, to back whichlang's choice.
pub(super) const MIN_CONFIDENCE: f64 = 0.3;
/// How sure lingua must be to back whatlang's choice of a language that was not expected.
const RARE_CONFIDENCE: f64 = 0.8;

/// The most likely of `candidates`. `None` if the text has no letters.
pub fn detect_among(text: &str, candidates: &[Lang]) -> Option<Lang> {
    let text = sample(text);
    if !text.contains(char::is_alphabetic) {
        return None;
    }
    if let [only] = candidates {
        return Some(*only);
    }
    let found = guess_from_words(text, candidates)
        .or_else(|| quick_guess(text).filter(|lang| candidates.contains(lang)))
        .or_else(|| from_whatlang(careful_guess(text, candidates)?.lang()));
    found.or(candidates.first().copied())
}

#[derive(Clone, Copy, Debug)]
pub struct Detection {
    pub lang: Lang,
    /// From 0 to 1.
    pub confidence: f64,
}

/// One of the `likely` languages, unless the text is clearly in another.
pub fn detect(text: &str, likely: &[Lang]) -> Detection {
    let text = sample(text);
    clear_guess(text).filter(|clear| !likely.contains(&clear.lang)).unwrap_or_else(|| {
        let lang = detect_among(text, likely).or(likely.first().copied()).unwrap_or(Lang::ENGLISH);
        Detection { lang, confidence: confidence(text, lang, likely).unwrap_or(0.0) }
    })
}

fn confidence(text: &str, lang: Lang, candidates: &[Lang]) -> Option<f64> {
    let Some(detector) = word_detector(candidates) else {
        let info = careful_guess(text, candidates).filter(|info| Some(info.lang()) == to_whatlang(lang))?;
        return Some(info.confidence());
    };
    let language = lingua::Language::from_iso_code_639_1(&lang.as_str().parse().ok()?);
    Some(detector.compute_language_confidence(text, language))
}

/// The clear language of a sentence or more, if a second detector agrees. A text is refused on no less.
pub fn detect_surely(text: &str) -> Option<Lang> {
    let text = Some(sample(text)).filter(|text| text.len() >= LONG_BYTES)?;
    clear_guess(text).map(|clear| clear.lang).filter(|&lang| quick_guess(text) == Some(lang))
}

/// The language among all languages, where whatlang has no doubt.
fn clear_guess(text: &str) -> Option<Detection> {
    let info = whatlang::detect(text).filter(Info::is_reliable)?;
    Some(Detection { lang: from_whatlang(info.lang())?, confidence: info.confidence() })
}

/// One of the `rare` languages, if the text is clearly in it rather than in one of the `usual` ones.
pub fn detect_rare(text: &str, rare: &[Lang], usual: &[Lang]) -> Option<Lang> {
    rare.first()?;
    let (text, all) = (sample(text), [rare, usual].concat());
    let careful = careful_guess(text, &all)?;
    let lang = from_whatlang(careful.lang()).filter(|lang| rare.contains(lang))?;
    let is_backed = || match word_detector(&[usual, &[lang]].concat()) {
        Some(_) => confidence(text, lang, &[usual, &[lang]].concat()).is_some_and(|share| share >= RARE_CONFIDENCE),
        None => has_enough_letters(text) && careful.confidence() >= MIN_CONFIDENCE && quick_guess(text) == Some(lang),
    };
    let has_foreign_script = || careful.script() != Script::Latin && careful_guess(text, usual).is_none();
    (has_foreign_script() || careful.is_reliable() && has_enough_letters(text) || is_backed()).then_some(lang)
}

pub(super) fn has_enough_letters(text: &str) -> bool {
    text.chars().filter(|c| c.is_alphabetic()).nth(MIN_LETTERS - 1).is_some()
}

/// Whether text in `lang` can be told from other text at all.
pub(super) fn is_detectable(lang: Lang) -> bool {
    to_whatlang(lang).is_some()
}

pub(super) fn sample(text: &str) -> &str {
    &text[..text.floor_char_boundary(SAMPLE_BYTES)]
}

/// `None` unless lingua has a model of every candidate.
fn word_detector(candidates: &[Lang]) -> Option<LanguageDetector> {
    let codes: Vec<_> = candidates.iter().map(|lang| lang.as_str().parse().ok()).collect::<Option<_>>()?;
    codes.first()?;
    Some(LanguageDetectorBuilder::from_iso_codes_639_1(&codes).build())
}

fn guess_from_words(text: &str, candidates: &[Lang]) -> Option<Lang> {
    let found = word_detector(candidates)?.detect_language_of(text)?;
    found.iso_code_639_1().to_string().parse().ok()
}

pub(super) fn quick_guess(text: &str) -> Option<Lang> {
    from_three_letters(whichlang::detect_language(text).three_letter_code())
}

pub(super) fn careful_guess(text: &str, candidates: &[Lang]) -> Option<Info> {
    let allowed: Vec<_> = candidates.iter().copied().filter_map(to_whatlang).collect();
    // whatlang names a language with a script of its own even when it is not allowed.
    Detector::with_allowlist(allowed.clone()).detect(text).filter(|info| allowed.contains(&info.lang()))
}

pub(super) fn from_whatlang(lang: whatlang::Lang) -> Option<Lang> {
    from_three_letters(lang.code())
}

pub(super) fn to_whatlang(lang: Lang) -> Option<whatlang::Lang> {
    let code = match lang.as_str() {
        "zh" => "cmn",
        "fa" => "pes",
        code => isolang::Language::from_639_1(code)?.to_639_3(),
    };
    whatlang::Lang::from_code(code)
}

pub(super) fn from_three_letters(code: &str) -> Option<Lang> {
    let code = match code {
        "cmn" => "zh",
        "pes" => "fa",
        code => isolang::Language::from_639_3(code)?.to_639_1()?,
    };
    code.parse().ok()
}
