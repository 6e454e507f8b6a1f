//! Writes a model, with a version merged in, as a zipped folder for other programs and for `--model`.

mod graphs;
mod tensors;

use std::{
    io::{Seek, Write},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use self::tensors::TensorFile;
use super::{
    Adapter, Model,
    optimum_files::{ENCODER, FIRST_STEP, LATER_STEPS},
    spec::NormPlace,
};
use crate::{graph::Place, text::Pair};

pub(super) const MANIFEST: &str = "parlance.json";
/// The external data of all three graphs. It is a safetensors file too, which is how `--model` reads it.
pub(super) const ONNX_DATA: &str = "weights.onnx_data";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ExportFormat {
    /// As `transformers` saves a model.
    Safetensors,
    /// As Optimum does.
    Onnx,
}

/// What an export says of itself.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The first is the one that its tokenizer and generation settings are set up for.
    pub pairs: Vec<Pair>,
    pub version: Option<String>,
}

impl Model {
    /// Only a few rows of the weights are in memory at a time.
    pub fn export(
        self: &Arc<Self>,
        format: ExportFormat,
        adapter: &Adapter,
        manifest: &Manifest,
        out: impl Write + Seek,
    ) -> Result<()> {
        self.ensure_exports_as(format)?;
        let pair = *manifest.pairs.first().context("an export needs a pair")?;
        let model = adapter.applied_to(self);
        let (mut zip, tensors) = (ZipWriter::new(out), TensorFile::new(model.tensors())?);
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        let mut files = self.settings_files(manifest, pair)?;
        if format == ExportFormat::Onnx {
            files.extend(model.graph_files(&tensors, pair)?);
        }
        for (name, contents) in files {
            zip.start_file(name, options)?;
            zip.write_all(&contents)?;
        }
        let name = if format == ExportFormat::Onnx { ONNX_DATA } else { "model.safetensors" };
        zip.start_file(name, options.large_file(tensors.size() >= u32::MAX as usize))?;
        tensors.write(adapter.changes(), &mut zip)?;
        Ok(zip.finish()?.flush()?)
    }

    pub fn ensure_exports_as(&self, format: ExportFormat) -> Result<()> {
        self.ensure_adaptable()?;
        let is_readable = format == ExportFormat::Onnx || !self.family.tokenizer_config.is_null();
        ensure!(is_readable, "`transformers` has no model of the family of {}; export it as onnx", self.name);
        Ok(())
    }

    fn settings_files(&self, manifest: &Manifest, pair: Pair) -> Result<Vec<(String, Vec<u8>)>> {
        let settings = [
            (MANIFEST, serde_json::to_value(manifest)?),
            ("config.json", self.exported_config()),
            ("generation_config.json", self.generation_config(pair)),
            ("tokenizer_config.json", self.tokenizer_config(pair)),
        ];
        let settings = settings.map(|(name, value)| (name.to_owned(), format!("{value:#}\n").into_bytes()));
        Ok(settings.into_iter().chain(self.tokenizer().exported_files()?).collect())
    }

    fn graph_files(&self, tensors: &TensorFile, pair: Pair) -> Result<Vec<(String, Vec<u8>)>> {
        let graphs = [
            (ENCODER, graphs::encoder(self, pair.source)?),
            (FIRST_STEP, graphs::decoder(self, pair.target)?),
            (LATER_STEPS, graphs::decoder_with_past(self, pair.target)?),
        ];
        let place = |name: &str| Some(Place { file: ONNX_DATA, offset: tensors.offset_of(name)? });
        graphs.into_iter().map(|(file, graph)| Ok((file.into(), graph.into_file(place)?))).collect()
    }

    /// Without the stored type, to which `transformers` would round the merged weights, or a path on this server.
    fn exported_config(&self) -> Value {
        let mut config = self.config.clone();
        config.retain(|key, _| !["dtype", "torch_dtype", "_name_or_path"].contains(&key.as_str()));
        // CTranslate2 reads these two, which `transformers` does not save.
        config.insert("normalize_before".into(), (self.spec().norm_place == NormPlace::Before).into());
        config.insert("tokenizer_class".into(), self.family.tokenizer_config["tokenizer_class"].clone());
        // Version 4 of `transformers` knows an unscaled T5 only by this.
        if config.get("scale_decoder_outputs") == Some(&false.into()) && self.has_own_head() {
            config.insert("tie_word_embeddings".into(), false.into());
        }
        config.into()
    }

    fn has_own_head(&self) -> bool {
        self.transformer().is_ok_and(|it| it.head.weight.name() != it.decoder.embedding.name())
    }

    /// Makes `generate` search as this server does.
    fn generation_config(&self, pair: Pair) -> Value {
        let (spec, prefix) = (self.spec(), self.spec().prefix(pair));
        without_nulls(json!({
            "decoder_start_token_id": prefix.first(),
            "forced_bos_token_id": prefix.get(1),
            "eos_token_id": spec.end,
            "pad_token_id": self.config.get("pad_token_id"),
            "bad_words_ids": spec.banned.map(|token| [[token]]),
            "renormalize_logits": spec.banned.map(|_| true),
            "max_length": spec.max_tokens,
        }))
    }

    fn tokenizer_config(&self, pair: Pair) -> Value {
        let (mut config, tags) = (self.family.tokenizer_config.clone(), &self.spec().framing.tags);
        config["model_max_length"] = self.spec().max_tokens.into();
        config["src_lang"] = tags.code(pair.source).into();
        config["tgt_lang"] = tags.code(pair.target).into();
        without_nulls(config)
    }
}

fn without_nulls(mut settings: Value) -> Value {
    settings.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    settings
}
