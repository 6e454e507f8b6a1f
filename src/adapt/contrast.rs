//! A language model of the domain set against a general one. It scores sentences for selection, and tokens as the
//! domain prior.

use anyhow::Result;
use rayon::prelude::*;

use super::ngram::LanguageModel;
use crate::{
    decode::Guide,
    model::{Model, Token},
};

pub struct Contrast {
    inside: LanguageModel,
    outside: LanguageModel,
}

impl Contrast {
    /// Leaves out the sentences for which `tokens` gives none.
    pub fn fit(
        order: usize,
        model: &Model,
        [inside, outside]: [&[String]; 2],
        tokens: impl Fn(&str) -> Result<Option<Vec<Token>>> + Sync,
    ) -> Result<Self> {
        let fit = |sentences: &[String]| -> Result<_> {
            let tokens: Vec<_> = sentences.par_iter().map(|it| tokens(it)).collect::<Result<_>>()?;
            Ok(LanguageModel::fit(order, model.spec().vocabulary, tokens.iter().flatten()))
        };
        let (inside, outside) = rayon::join(|| fit(inside), || fit(outside));
        Ok(Self { inside: inside?, outside: outside? })
    }

    pub fn cross_entropy(&self, sentence: &[Token]) -> f32 {
        self.inside.cross_entropy(sentence)
    }

    /// Moore and Lewis's score: below 0, a sentence is more like the domain than like general text.
    pub fn cross_entropy_difference(&self, sentence: &[Token]) -> f32 {
        self.inside.cross_entropy(sentence) - self.outside.cross_entropy(sentence)
    }
}

/// Steers a search towards the tokens that the domain uses more than general text does.
pub struct Prior {
    pub contrast: Contrast,
    pub weight: f32,
}

impl Guide for Prior {
    fn choices(&self) -> usize {
        12
    }

    fn bonus(&self, prefix: &[Token], token: Token) -> f32 {
        /// The general model's share in the domain's. It limits the penalty for a word that the domain's text lacks.
        const SMOOTHING: f32 = 0.3;
        let Contrast { inside, outside } = &self.contrast;
        let ratio = inside.probability(prefix, token) / outside.probability(prefix, token);
        self.weight * ((1.0 - SMOOTHING) * ratio + SMOOTHING).ln()
    }
}
