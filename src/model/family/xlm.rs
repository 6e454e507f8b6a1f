//! XLM's encoder-decoders (Lample and Conneau 2019), which add a language's embedding to each token's.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Family;
use crate::{
    graph::{Activation, NormKind},
    model::{
        ModelSource, Tokenizer,
        framing::{Framing, Mark},
        names::{AttentionNames, FeedForwardNames, Names},
        positions::Positions,
        spec::{NormPlace, Spec},
        tokenizer::Vocabulary,
    },
};

#[derive(Deserialize)]
pub struct Config {
    n_words: usize,
    emb_dim: usize,
    n_layers: usize,
    n_heads: usize,
    gelu_activation: bool,
    lang2id: BTreeMap<String, usize>,
    use_lang_emb: Option<bool>,
    #[serde(default)]
    asm: bool,
    #[serde(default)]
    use_memory: bool,
}

const NAMES: Names = Names {
    embeddings: &["{stack}.embeddings"],
    head: "decoder.pred_layer.proj",
    head_bias: Some("decoder.pred_layer.proj.bias"),
    positions: "{stack}.position_embeddings",
    languages: Some("{stack}.lang_embeddings"),
    first_norm: Some("{stack}.layer_norm_emb"),
    final_norm: None,
    self_attention: AttentionNames {
        prefix: "{stack}",
        norm: "layer_norm1.{layer}",
        linears: [
            "attentions.{layer}.q_lin",
            "attentions.{layer}.k_lin",
            "attentions.{layer}.v_lin",
            "attentions.{layer}.out_lin",
        ],
    },
    cross_attention: AttentionNames {
        prefix: "{stack}",
        norm: "layer_norm15.{layer}",
        linears: [
            "encoder_attn.{layer}.q_lin",
            "encoder_attn.{layer}.k_lin",
            "encoder_attn.{layer}.v_lin",
            "encoder_attn.{layer}.out_lin",
        ],
    },
    feed_forward_prefixes: ["{stack}"; 2],
    feed_forward: FeedForwardNames {
        norm: "layer_norm2.{layer}",
        expand: "ffns.{layer}.lin1",
        gated: None,
        contract: "ffns.{layer}.lin2",
    },
};

pub fn family(config: &Config, vocabulary: Vocabulary, source: &ModelSource) -> Result<Family> {
    let (width, heads) = (config.emb_dim, config.n_heads);
    ensure!(!config.asm && !config.use_memory, "it has an adaptive softmax or memory layers, which are not supported");
    ensure!(heads > 0 && width % heads == 0, "it cannot share a width of {width} among {heads} heads");
    let tokenizer = Tokenizer::from_codes(vocabulary, &source.file_starting("codes")?)?;
    let end = tokenizer.token("</s>")?;
    let [before_source, after_source, before_target] = [(); 3].map(|()| vec![Mark::Token(end)]);
    let languages = config.embedded_languages();
    let spec = Spec {
        vocabulary: config.n_words,
        width,
        inner_width: width.saturating_mul(4),
        heads,
        head_size: width / heads,
        encoder_layers: config.n_layers,
        decoder_layers: config.n_layers,
        norm: NormKind::Layer,
        norm_place: NormPlace::After,
        epsilon: 1e-12,
        biases: true,
        activation: if config.gelu_activation { Activation::Gelu } else { Activation::Relu },
        // Sinusoids are stored like learned positions.
        positions: Positions::Learned { first: 0 },
        embedding_scale: 1.0,
        attention_scale: ((width / heads) as f32).sqrt().recip(),
        output_scale: 1.0,
        max_tokens: 512,
        framing: Framing { before_source, after_source, before_target, languages, ..Framing::default() },
        end,
        unknown: tokenizer.token("<unk>")?,
        banned: None,
        fits_f16: true,
    };
    Ok(Family { spec, names: Some(NAMES), tokenizer, tokenizer_config: Value::Null })
}

impl Config {
    /// In the order of their embedding's rows.
    fn embedded_languages(&self) -> Vec<String> {
        let mut languages: Vec<_> = self.lang2id.keys().cloned().collect();
        languages.sort_by_key(|code| self.lang2id[code]);
        if languages.len() > 1 && self.use_lang_emb != Some(false) { languages } else { Vec::new() }
    }
}
