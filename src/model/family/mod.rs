//! Model families. Each is data for the one transformer: a spec, the names of its weights, and a tokenizer.

mod bart;
mod fairseq;
mod m2m100;
mod marian;
mod t5;
mod xlm;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    ModelSource, Tokenizer,
    checkpoint::{Checkpoint, XlmFile},
    foreign::{self, Graphs},
    names::Names,
    source::read_json,
    spec::Spec,
    tokenizer::Vocabulary,
};

pub struct Family {
    pub spec: Spec,
    /// `None` for a family that only its own graphs can run.
    pub names: Option<Names>,
    pub tokenizer: Tokenizer,
    /// What `transformers` must be told to read the tokenizer's files. Null if it lacks the family.
    pub tokenizer_config: Value,
}

pub enum Contents {
    Weights(Checkpoint),
    Graphs(Box<Graphs>),
}

#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
enum Config {
    T5(t5::Config),
    Marian(fairseq::Config),
    #[serde(rename = "m2m_100")]
    M2m100(fairseq::Config),
    Bart(fairseq::Config),
    Mbart(fairseq::Config),
    /// As our own export names it. `transformers` has an `xlm` too, but only as one stack.
    #[serde(rename = "xlm_seq2seq")]
    Xlm(xlm::Config),
    #[serde(other)]
    Unknown,
}

impl Family {
    /// Also returns the fields of its configuration, and its weights or graphs.
    pub fn read(source: &ModelSource) -> Result<(Self, Map<String, Value>, Contents)> {
        let path = source.configuration()?;
        if path.extension().is_some_and(|extension| extension == "pth") {
            let XlmFile { mut settings, dictionary, checkpoint } = XlmFile::read(&path)?;
            let config = xlm::Config::deserialize(&settings).with_context(|| unsupported(&path))?;
            let family = xlm::family(&config, Vocabulary::new(&path, dictionary), source)?;
            settings.insert("model_type".into(), "xlm_seq2seq".into());
            return Ok((family.checked(&path)?, settings, Contents::Weights(checkpoint)));
        }
        let fields: Map<_, _> = read_json(&path)?;
        let family = match Config::deserialize(&fields).with_context(|| unsupported(&path))? {
            Config::T5(config) => t5::family(&config, source),
            Config::Marian(config) => marian::family(&config, source),
            Config::M2m100(config) => m2m100::family(&config, source),
            Config::Bart(config) => bart::family(&config, source),
            Config::Mbart(config) => bart::multilingual_family(&config, source),
            Config::Xlm(config) => xlm::family(&config, Vocabulary::read(&source.file("vocab.json")?)?, source),
            Config::Unknown => {
                let (file, kind) = (path.display(), &fields["model_type"]);
                let unknown =
                    || format!("{file} has the unknown model_type {kind}, which runs only as an Optimum export");
                let (spec, tokenizer, graphs) = foreign::read(source, &fields).with_context(unknown)?;
                let family = Self { spec, names: None, tokenizer, tokenizer_config: Value::Null };
                return Ok((family, fields, Contents::Graphs(Box::new(graphs))));
            }
        }?;
        Ok((family.checked(&path)?, fields, Contents::Weights(Checkpoint::open(source)?)))
    }

    fn checked(self, configuration: &Path) -> Result<Self> {
        self.tokenizer.ensure_fits(self.spec.vocabulary)?;
        self.spec.validate().with_context(|| unsupported(configuration))?;
        Ok(self)
    }
}

fn unsupported(configuration: &Path) -> String {
    format!("{} describes no supported model", configuration.display())
}
