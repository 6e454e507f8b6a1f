//! Models: the catalog, families, weights, the tokenizer and the one transformer.

mod adapter;
mod catalog;
mod checkpoint;
mod export;
mod family;
mod footprint;
mod foreign;
mod framing;
mod hub;
mod inference;
mod masking;
mod names;
mod on_device;
mod optimum_files;
mod parameters;
mod pool;
mod positions;
mod rows;
mod source;
mod spec;
mod tokenizer;
mod training;
mod training_step;
mod transformer;
mod weights;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};

pub use self::{
    adapter::{Adapter, Changes, MAX_RANK},
    catalog::{CATALOG, CatalogEntry, Licence},
    export::{ExportFormat, Manifest},
    footprint::{ENCODED_AT_ONCE, MAX_HELD_TOKENS},
    foreign::{ForeignInference, ForeignSentence},
    inference::{CachedSentence, Candidate, Extension, Inference, Source},
    on_device::OnDevice,
    parameters::{Parameters, Tuning},
    source::{ModelSource, is_withheld},
    spec::Spec,
    tokenizer::{Token, Tokenizer},
    training::{Cloze, Example, Exercise, Scorer},
    training_step::TrainingStep,
};
use self::{
    checkpoint::{Checkpoint, hash_of},
    family::{Contents, Family},
    foreign::Graphs,
    transformer::Transformer,
    weights::Stored,
};
pub use crate::graph::{
    Device, DeviceChoice, LowRank, Precision, device, fetch_cuda_runtime, forbid_telemetry, load_runtime,
};
use crate::{graph::Weight, text::Pair};

/// A pretrained encoder-decoder with its tokenizer, and the pairs that it serves.
pub struct Model {
    name: String,
    hash: String,
    pairs: Vec<Pair>,
    precision: Precision,
    family: Arc<Family>,
    config: serde_json::Map<String, serde_json::Value>,
    body: Body,
    files: Vec<(String, PathBuf)>,
}

enum Body {
    /// With every tensor that went into it.
    Transformer(Box<Transformer>, Vec<Stored>),
    Foreign(Box<Graphs>),
}

impl Body {
    fn assemble(family: &Family, checkpoint: &Checkpoint) -> Result<Self> {
        let (transformer, tensors) = weights::assemble(family, checkpoint)?;
        Ok(Self::Transformer(Box::new(transformer), tensors))
    }
}

impl Model {
    /// Downloads the model if it is not in the cache.
    pub fn load(source: &ModelSource, precision: Precision) -> Result<Arc<Self>> {
        Self::read(source, precision).map(Arc::new).with_context(|| format!("cannot load the model {}", source.name()))
    }

    fn read(source: &ModelSource, precision: Precision) -> Result<Self> {
        let (family, config, contents) = Family::read(source)?;
        let precision = if precision == Precision::F16 && !family.spec.fits_f16 { Precision::F32 } else { precision };
        family.spec.ensure_runs_in(precision)?;
        let pairs = source.pairs()?;
        pairs.iter().try_for_each(|&pair| family.spec.framing.ensure_knows(pair))?;
        let (hash, body) = match contents {
            Contents::Weights(checkpoint) => (checkpoint.hash()?, Body::assemble(&family, &checkpoint)?),
            Contents::Graphs(graphs) => (hash_of(&graphs.files)?, Body::Foreign(graphs)),
        };
        let (name, family) = (source.name().to_owned(), Arc::new(family));
        Ok(Self { name, hash, pairs, precision, family, config, body, files: source.used_files() })
    }

    /// The same model with other weights. It keeps the hash, since versions name the model that they came from.
    fn with_weights(&self, checkpoint: &Checkpoint) -> Result<Self> {
        let body = Body::assemble(&self.family, checkpoint)?;
        let (name, hash, pairs) = (self.name.clone(), self.hash.clone(), self.pairs.clone());
        let (family, config) = (self.family.clone(), self.config.clone());
        Ok(Self { name, hash, pairs, precision: self.precision, family, config, body, files: vec![] })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The BLAKE3 hash of its weights, by which versions name it.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// What it was loaded from: each file's path in a backup, and its path here.
    pub fn files(&self) -> &[(String, PathBuf)] {
        &self.files
    }

    pub fn precision(&self) -> Precision {
        self.precision
    }

    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    pub fn spec(&self) -> &Spec {
        &self.family.spec
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.family.tokenizer
    }

    /// The encoder's input that asks for a translation of `sentence`.
    pub fn source_tokens(&self, pair: Pair, sentence: &str) -> Result<Vec<Token>> {
        let framing = &self.spec().framing;
        framing.ensure_knows(pair).with_context(|| format!("{} cannot translate {pair}", self.name))?;
        let text = framing.prompt.map(|prompt| prompt(pair)).unwrap_or_default() + sentence;
        let [before, after] = [&framing.before_source, &framing.after_source].map(|marks| framing.tokens(marks, pair));
        Ok([before, self.tokenizer().encode(&text)?, after].concat())
    }

    /// What the decoder produces, after [`Spec::prefix`], when it writes `sentence`.
    pub fn target_tokens(&self, sentence: &str) -> Result<Vec<Token>> {
        let mut tokens = self.tokenizer().encode_target(sentence)?;
        tokens.push(self.spec().end);
        Ok(tokens)
    }

    /// The weights that an adapter may change.
    pub fn adaptable_weights(&self) -> impl Iterator<Item = &Arc<Weight>> {
        self.transformer().into_iter().flat_map(Transformer::linears).map(|linear| &linear.weight)
    }

    /// Refuses a model that only translates: it cannot be trained, scored or exported.
    pub fn ensure_adaptable(&self) -> Result<()> {
        self.transformer().map(drop)
    }

    /// One thread's sessions, if the model runs as its own graphs. Any other runs as an [`Inference`].
    pub fn foreign_inference(&self) -> Option<Result<ForeignInference>> {
        let Body::Foreign(graphs) = &self.body else { return None };
        Some(ForeignInference::new(graphs, self.spec().vocabulary))
    }

    fn transformer(&self) -> Result<&Transformer> {
        let Body::Transformer(transformer, _) = &self.body else {
            bail!(
                "{} is an export of a family that Parlance does not know, so it can only translate; use a model of a \
                 known family to adapt or export",
                self.name
            );
        };
        Ok(transformer)
    }

    fn tensors(&self) -> &[Stored] {
        if let Body::Transformer(_, tensors) = &self.body { tensors } else { &[] }
    }
}
