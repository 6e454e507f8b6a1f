//! How a request wants its texts translated.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Allowance, Refusal};
use crate::{
    decode::{Input, Settings},
    model::{Adapter, Model, Token},
    text::{Glossary, Pair},
};

pub const MAX_BEAM: usize = 16;

#[derive(Clone)]
pub struct Options {
    pub pair: Pair,
    pub model: Arc<Model>,
    pub adapter: Option<Arc<Adapter>>,
    pub beam: usize,
    pub format: Format,
    pub tags: Arc<TagRules>,
    /// By default lines end sentences in plain text, and do not in markup.
    pub splitting: Option<Splitting>,
    /// Where several hold a term, the first wins.
    pub glossaries: Vec<Arc<Glossary>>,
    pub allowance: Option<Arc<Allowance>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Html,
    Xml,
}

/// What ends a sentence, besides markup. A sentence that is too long for the model is always split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Splitting {
    PunctuationAndLines,
    Punctuation,
    Never,
}

/// Overrules what HTML and XML elements, named in these lists, are taken for.
#[derive(Clone, Debug)]
pub struct TagRules {
    /// Their content is not translated.
    pub ignore: Vec<String>,
    pub splitting: Vec<String>,
    pub non_splitting: Vec<String>,
    /// Whether an XML element ends a sentence when no text stands beside it. If not, only `splitting` ones do.
    pub outline_detection: bool,
}

impl Default for TagRules {
    fn default() -> Self {
        Self { ignore: vec![], splitting: vec![], non_splitting: vec![], outline_detection: true }
    }
}

impl Options {
    /// Greedy translation of plain text by the plain model.
    pub fn new(model: Arc<Model>, pair: Pair) -> Self {
        let (format, tags) = (Format::Text, Arc::default());
        Self { pair, model, adapter: None, beam: 1, format, tags, splitting: None, glossaries: vec![], allowance: None }
    }

    /// The search for the translation of these source tokens.
    pub fn input(&self, tokens: Vec<Token>) -> Input {
        let max_tokens = (2 * tokens.len() + 10).min(self.model.spec().max_tokens);
        let settings = Settings { beam: self.beam, max_tokens, guide: None, keeps_attention: false };
        Input { pair: self.pair, tokens, adapter: self.adapter.clone(), settings }
    }

    pub(super) fn allow(&self, sentences: usize) -> Result<(), Refusal> {
        self.allowance.as_ref().map_or(Ok(()), |allowance| allowance.take(sentences))
    }

    pub(super) fn splitting(&self) -> Splitting {
        let usual = if self.format == Format::Text { Splitting::PunctuationAndLines } else { Splitting::Punctuation };
        self.splitting.unwrap_or(usual)
    }
}
