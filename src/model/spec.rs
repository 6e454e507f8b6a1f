//! What tells one transformer from another.

use anyhow::{Result, ensure};

use super::{
    Token,
    framing::Framing,
    positions::{Buckets, Positions},
};
use crate::{
    graph::{Activation, MAX_INT8_HEAD_SIZE, NormKind, Precision},
    text::{Lang, Pair},
};

#[derive(Clone, Debug)]
pub struct Spec {
    pub vocabulary: usize,
    pub width: usize,
    /// The width inside a feed-forward layer.
    pub inner_width: usize,
    pub heads: usize,
    pub head_size: usize,
    pub encoder_layers: usize,
    pub decoder_layers: usize,
    pub norm: NormKind,
    pub norm_place: NormPlace,
    pub epsilon: f32,
    /// Whether norms and linear layers have a bias.
    pub biases: bool,
    pub activation: Activation,
    pub positions: Positions,
    pub embedding_scale: f32,
    /// Multiplies each product of a query and a key.
    pub attention_scale: f32,
    /// Multiplies the decoder's output before the output projection.
    pub output_scale: f32,
    /// The longest sequence that the model was made for.
    pub max_tokens: usize,
    pub framing: Framing,
    pub end: Token,
    pub unknown: Token,
    /// A token that the model must never write.
    pub banned: Option<Token>,
    /// Whether the outputs of its linear layers stay within the range of f16.
    pub fits_f16: bool,
}

impl Spec {
    /// For a model that runs as its own graphs, of which only the tokens are known.
    pub(super) fn without_layers(
        vocabulary: usize,
        max_tokens: usize,
        framing: Framing,
        end: Token,
        unknown: Token,
    ) -> Self {
        Self {
            vocabulary,
            width: 0,
            inner_width: 0,
            heads: 0,
            head_size: 0,
            encoder_layers: 0,
            decoder_layers: 0,
            norm: NormKind::Layer,
            norm_place: NormPlace::Before,
            epsilon: 0.0,
            biases: false,
            activation: Activation::Relu,
            positions: Positions::Learned { first: 0 },
            embedding_scale: 1.0,
            attention_scale: 1.0,
            output_scale: 1.0,
            max_tokens,
            framing,
            end,
            unknown,
            banned: None,
            fits_f16: false,
        }
    }

    /// The decoder's inputs before it chooses its first token. There is at least one, if the model knows the pair.
    pub fn prefix(&self, pair: Pair) -> Vec<Token> {
        self.framing.tokens(&self.framing.before_target, pair)
    }

    /// Where a language's positions begin among the rows of their table, after [`Positions::first_row`].
    pub(super) fn positions_of(&self, lang: Lang) -> usize {
        self.framing.language_row(lang).unwrap_or(0) * self.max_tokens
    }

    /// Refuses what would crash, or take all memory, before the weights' shapes could contradict it.
    pub(super) fn validate(&self) -> Result<()> {
        self.validate_tokens()?;
        within("width", self.width, 4, 1 << 16)?;
        within("inner width", self.inner_width, 1, 1 << 20)?;
        within("number of heads", self.heads, 1, 1 << 10)?;
        within("head size", self.head_size, 1, 1 << 16)?;
        within("number of encoder layers", self.encoder_layers, 1, 1 << 10)?;
        within("number of decoder layers", self.decoder_layers, 1, 1 << 10)?;
        match self.positions {
            Positions::Relative(Buckets { count, reach }) => {
                within("number of buckets", count, 4, 1 << 12)?;
                within("longest distance", reach, count / 2 + 1, 1 << 14)?;
            }
            Positions::Sinusoidal { first, .. } | Positions::Learned { first } => {
                within("first position", first, 0, 16)?
            }
        }
        ensure!((0.0..1.0).contains(&self.epsilon), "its epsilon is {}, and not from 0 to 1", self.epsilon);
        Ok(())
    }

    pub(super) fn ensure_runs_in(&self, precision: Precision) -> Result<()> {
        ensure!(
            precision != Precision::Int8 || self.head_size <= MAX_INT8_HEAD_SIZE,
            "its head size is {}, and int8 takes at most {MAX_INT8_HEAD_SIZE}; use --precision f32",
            self.head_size
        );
        Ok(())
    }

    pub(super) fn validate_tokens(&self) -> Result<()> {
        within("vocabulary", self.vocabulary, 2, 1 << 24)?;
        within("number of positions", self.max_tokens, 16, 1 << 16)?;
        for token in self.framing.all_tokens().chain([self.end, self.unknown]).chain(self.banned) {
            ensure!((token as usize) < self.vocabulary, "it needs token {token}, but has only {}", self.vocabulary);
        }
        Ok(())
    }
}

fn within(what: &str, size: usize, least: usize, most: usize) -> Result<()> {
    ensure!((least..=most).contains(&size), "its {what} is {size}, and not from {least} to {most}");
    Ok(())
}

/// Where each attention and feed-forward layer has its norm.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum NormPlace {
    /// On its input.
    Before,
    /// On the sum of its input and output.
    After,
}
