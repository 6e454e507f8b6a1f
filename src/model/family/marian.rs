//! Marian, the family of Opus-MT.

use anyhow::Result;
use serde_json::json;

use super::{
    Family,
    fairseq::{Config, NAMES},
};
use crate::model::{
    ModelSource, Tokenizer,
    framing::{Framing, Mark, Tags},
    positions::Positions,
    spec::{NormPlace, Spec},
    tokenizer::{SentencePiece, Vocabulary, marian_tag},
};

pub fn family(config: &Config, source: &ModelSource) -> Result<Family> {
    let pieces = |file| SentencePiece::read(&source.file(file)?);
    let vocabulary = Vocabulary::read(&source.file("vocab.json")?)?;
    let tokenizer = Tokenizer::from_pieces(vocabulary, &pieces("source.spm")?, Some(&pieces("target.spm")?))?;
    // Only a model with several target languages has tags.
    let tags = Tags::among(tokenizer.pieces(), marian_tag);
    let framing = Framing {
        before_source: if tags.is_empty() { vec![] } else { vec![Mark::TargetTag] },
        after_source: vec![config.end()],
        before_target: vec![config.start()?],
        tags,
        ..Framing::default()
    };
    let positions = Positions::Sinusoidal { first: 0, steps: config.d_model / 2 };
    let spec = config.spec(&tokenizer, framing, NormPlace::After, positions)?;
    // The padding token was added when the models were converted, so its score was never trained.
    Ok(Family {
        spec: Spec { banned: Some(config.pad_token_id), ..spec },
        names: Some(NAMES),
        tokenizer,
        tokenizer_config: json!({"tokenizer_class": "MarianTokenizer"}),
    })
}
