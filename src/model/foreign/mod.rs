//! An Optimum export of a family that the transformer does not cover. Its own graphs run, so it can only translate.

mod inference;

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

pub use self::inference::{ForeignInference, ForeignSentence};
use super::{
    ModelSource, Spec, Token, Tokenizer,
    checkpoint::damaged,
    framing::{Framing, Mark},
    optimum_files::{ENCODER, ENCODER_IN_FOLDER, FIRST_STEP, LATER_STEPS, MERGED},
    source::read_json,
};
use crate::graph::Outline;

/// Besides those that begin with [`PAST`].
const INPUTS: [&str; 6] = [
    "input_ids",
    "attention_mask",
    "encoder_attention_mask",
    "encoder_hidden_states",
    "use_cache_branch",
    "cache_position",
];
const PAST: &str = "past_key_values.";

pub struct Graphs {
    encoder: Outline,
    /// It takes every step, unless there is one for the later steps.
    decoder: Outline,
    later_steps: Option<Outline>,
    /// The graphs and their data.
    pub files: Vec<PathBuf>,
    pub bytes: u64,
}

#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    decoder_start_token_id: Token,
    eos_token_id: Token,
    max_position_embeddings: Option<usize>,
}

#[derive(Deserialize)]
struct Generation {
    forced_bos_token_id: Option<Token>,
}

pub fn read(source: &ModelSource, config: &Map<String, Value>) -> Result<(Spec, Tokenizer, Graphs)> {
    let graphs = Graphs::read(source)?;
    let config = Config::deserialize(config).context("config.json does not say how to start and end a sentence")?;
    let Generation { forced_bos_token_id } = read_json(&source.file("generation_config.json")?)?;
    let tokenizer = Tokenizer::from_json(&source.file("tokenizer.json")?)?;
    tokenizer.ensure_fits(config.vocab_size)?;
    let marks = |tokens: Vec<Token>| tokens.into_iter().map(Mark::Token).collect::<Vec<_>>();
    let [before_source, after_source] = tokenizer.frame()?.map(marks);
    let before_target = marks([config.decoder_start_token_id].into_iter().chain(forced_bos_token_id).collect());
    let max_tokens = config.max_position_embeddings.unwrap_or(512).saturating_sub(before_target.len());
    let framing = Framing { before_source, after_source, before_target, ..Framing::default() };
    // A tokenizer of bytes has no unknown token. The end token stands in, since no text and no translation holds it.
    let unknown = ["<unk>", "[UNK]"].iter().find_map(|piece| tokenizer.token(piece).ok());
    let end = config.eos_token_id;
    let spec = Spec::without_layers(config.vocab_size, max_tokens, framing, end, unknown.unwrap_or(end));
    spec.validate_tokens().context("config.json describes no usable model")?;
    Ok((spec, tokenizer, graphs))
}

impl Graphs {
    fn read(source: &ModelSource) -> Result<Self> {
        let (encoder, _) = source.first_of(&[ENCODER, ENCODER_IN_FOLDER])?;
        let (folder, mut files) = (encoder.trim_end_matches(ENCODER), Vec::new());
        let decoders = [MERGED, LATER_STEPS, FIRST_STEP].map(|name| format!("{folder}{name}"));
        let (found, _) = source.first_of(&decoders.each_ref().map(String::as_str))?;
        let mut read = |name, output| read_graph(source, folder, name, output, &mut files);
        let encoder = read(ENCODER, "last_hidden_state")?;
        let decoder = read(if found.ends_with(MERGED) { MERGED } else { FIRST_STEP }, "logits")?;
        let later_steps = found.ends_with(LATER_STEPS).then(|| read(LATER_STEPS, "logits")).transpose()?;
        let bytes = files.iter().map(|file| Ok(fs::metadata(file)?.len())).sum::<Result<_>>()?;
        Ok(Self { encoder, decoder, later_steps, files, bytes })
    }
}

/// Finds its data through `source`, which downloads it and keeps it inside the model's folder.
fn read_graph(
    source: &ModelSource,
    folder: &str,
    name: &str,
    output: &str,
    files: &mut Vec<PathBuf>,
) -> Result<Outline> {
    let path = source.file(&format!("{folder}{name}"))?;
    let (outline, graph) = (Outline::read(&path).with_context(|| damaged(&path))?, path.display());
    ensure!(outline.outputs.iter().any(|own| own == output), "{graph} has no output {output}");
    for input in &outline.inputs {
        let name = &input.name;
        ensure!(INPUTS.contains(&&**name) || name.starts_with(PAST), "{graph} takes {name}, which text does not give");
        ensure!(!input.is_half, "{graph} takes {name} in half precision; export the model in f32");
    }
    files.push(path.clone());
    for (file, &least) in &outline.data_files {
        let data =
            source.file(&format!("{folder}{file}")).with_context(|| format!("cannot get the data of {graph}"))?;
        if fs::metadata(&data)?.len() < least {
            bail!(damaged(&data));
        }
        files.push(data);
    }
    Ok(outline)
}
