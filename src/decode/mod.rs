//! Greedy and beam search, over anything that can encode and step.

mod batch;
mod search;

use std::sync::Arc;

use anyhow::Result;

pub use self::{
    batch::{Batch, Input},
    search::{Guide, Hypothesis, Settings},
};
use crate::model::{self, Candidate, Extension, ForeignInference, ForeignSentence, Inference, Source};

/// What a search needs from a model.
pub trait Decoder {
    /// What the decoder keeps for an encoded sentence.
    type Sentence;

    fn encode(&mut self, sources: &[Source]) -> Result<Vec<Self::Sentence>>;

    /// Returns `count` candidates for each extension, best first.
    fn step(&mut self, batch: &mut [(&mut Self::Sentence, &[Extension])], count: usize) -> Result<Vec<Candidate>>;

    fn release(&mut self, sentence: Self::Sentence);

    /// Makes each step of this sentence record its attention.
    fn watch(sentence: &mut Self::Sentence);

    /// For each extension of the last step, how strongly its token is tied to each source token.
    fn attention(sentence: &Self::Sentence) -> &[Arc<[f32]>];
}

impl Decoder for Inference {
    type Sentence = model::CachedSentence;

    fn encode(&mut self, sources: &[Source]) -> Result<Vec<Self::Sentence>> {
        self.encode(sources)
    }

    fn step(&mut self, batch: &mut [(&mut Self::Sentence, &[Extension])], count: usize) -> Result<Vec<Candidate>> {
        self.step(batch, count)
    }

    fn release(&mut self, sentence: Self::Sentence) {
        self.release(sentence);
    }

    fn watch(sentence: &mut Self::Sentence) {
        sentence.watch();
    }

    fn attention(sentence: &Self::Sentence) -> &[Arc<[f32]>] {
        sentence.attention()
    }
}

/// An export's graphs do not show their attention.
impl Decoder for ForeignInference {
    type Sentence = ForeignSentence;

    fn encode(&mut self, sources: &[Source]) -> Result<Vec<Self::Sentence>> {
        sources.iter().map(|source| self.encode(source)).collect()
    }

    fn step(&mut self, batch: &mut [(&mut Self::Sentence, &[Extension])], count: usize) -> Result<Vec<Candidate>> {
        let each = batch.iter_mut().map(|(sentence, extensions)| self.step(sentence, extensions, count));
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    fn release(&mut self, _: Self::Sentence) {}

    fn watch(_: &mut Self::Sentence) {}

    fn attention(_: &Self::Sentence) -> &[Arc<[f32]>] {
        &[]
    }
}
