//! M2M-100, and NLLB, which is the same model with another tokenizer.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Family,
    fairseq::{Config, FINAL_NORM, NAMES},
};
use crate::model::{
    ModelSource, Tokenizer,
    framing::{Framing, Mark, Tags},
    names::Names,
    positions::Positions,
    spec::NormPlace,
    tokenizer::{SentencePiece, Vocabulary},
};

/// M2M-100's files do not list its tags, which follow the vocabulary in this order.
const LANGUAGES: &str = "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha \
    he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa \
    pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";

pub fn family(config: &Config, source: &ModelSource) -> Result<Family> {
    let (tokenizer, tokenizer_config, tags) = tokenizer(source)?;
    let framing = Framing {
        before_source: vec![Mark::SourceTag],
        after_source: vec![config.end()],
        before_target: vec![config.start()?, Mark::TargetTag],
        tags,
        ..Framing::default()
    };
    let (first, steps) = (config.pad_token_id as usize + 1, (config.d_model / 2).saturating_sub(1));
    let spec = config.spec(&tokenizer, framing, NormPlace::Before, Positions::Sinusoidal { first, steps })?;
    Ok(Family { spec, names: Some(Names { final_norm: FINAL_NORM, ..NAMES }), tokenizer, tokenizer_config })
}

fn tokenizer(source: &ModelSource) -> Result<(Tokenizer, Value, Tags)> {
    let (name, path) = source.first_of(&["vocab.json", "tokenizer.json"])?;
    if name == "tokenizer.json" {
        let tokenizer = Tokenizer::from_json(&path)?;
        let tags = Tags::among(tokenizer.pieces(), nllb_tag);
        return Ok((tokenizer, json!({"tokenizer_class": "NllbTokenizer"}), tags));
    }
    let specials: Vec<_> = LANGUAGES.split(' ').map(|code| format!("__{code}__")).collect();
    let vocabulary = Vocabulary::read(&path)?.with_specials(specials.iter().cloned());
    let pieces = SentencePiece::read(&source.file("sentencepiece.bpe.model")?)?;
    let tokenizer = Tokenizer::from_pieces(vocabulary, &pieces, None)?;
    let tags = Tags::among(tokenizer.pieces(), |piece| piece.strip_prefix("__")?.strip_suffix("__"));
    Ok((tokenizer, json!({"tokenizer_class": "M2M100Tokenizer", "additional_special_tokens": specials}), tags))
}

/// A piece such as `deu_Latn`.
fn nllb_tag(piece: &str) -> Option<&str> {
    matches!(piece.as_bytes(), [b'a'..=b'z', _, _, b'_', b'A'..=b'Z', _, _, _]).then_some(piece)
}
