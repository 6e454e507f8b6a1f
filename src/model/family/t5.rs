//! T5 and Flan-T5.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::Family;
use crate::{
    graph::{Activation, NormKind},
    model::{
        ModelSource, Token, Tokenizer,
        framing::{Framing, Mark},
        names::{AttentionNames, FeedForwardNames, Names},
        positions::{Buckets, Positions},
        spec::{NormPlace, Spec},
    },
    text::{Pair, english_name},
};

#[derive(Deserialize)]
pub struct Config {
    vocab_size: usize,
    d_model: usize,
    d_ff: usize,
    d_kv: usize,
    num_heads: usize,
    num_layers: usize,
    num_decoder_layers: Option<usize>,
    layer_norm_epsilon: f32,
    #[serde(default)]
    feed_forward_proj: FeedForward,
    relative_attention_num_buckets: usize,
    relative_attention_max_distance: Option<usize>,
    tie_word_embeddings: Option<bool>,
    scale_decoder_outputs: Option<bool>,
    decoder_start_token_id: Option<Token>,
    eos_token_id: Token,
}

#[derive(Deserialize, Default, Clone, Copy)]
#[serde(rename_all = "kebab-case")]
enum FeedForward {
    #[default]
    Relu,
    GatedGelu,
}

pub fn family(config: &Config, source: &ModelSource) -> Result<Family> {
    let (activation, expand, gated) = match config.feed_forward_proj {
        FeedForward::Relu => (Activation::Relu, "DenseReluDense.wi", None),
        FeedForward::GatedGelu => (Activation::GeluTanh, "DenseReluDense.wi_0", Some("DenseReluDense.wi_1")),
    };
    let feed_forward = FeedForwardNames { norm: "layer_norm", expand, gated, contract: "DenseReluDense.wo" };
    let tokenizer = Tokenizer::from_json(&source.file("tokenizer.json")?)?;
    let extra_ids = (0..).take_while(|index| tokenizer.token(&format!("<extra_id_{index}>")).is_ok()).count();
    let tokenizer_config = json!({"tokenizer_class": "T5Tokenizer", "extra_ids": extra_ids});
    Ok(Family { spec: spec(config, activation), names: Some(names(feed_forward)), tokenizer, tokenizer_config })
}

fn spec(config: &Config, activation: Activation) -> Spec {
    let scales_output = config.scale_decoder_outputs.or(config.tie_word_embeddings).unwrap_or(true);
    Spec {
        vocabulary: config.vocab_size,
        width: config.d_model,
        inner_width: config.d_ff,
        heads: config.num_heads,
        head_size: config.d_kv,
        encoder_layers: config.num_layers,
        decoder_layers: config.num_decoder_layers.unwrap_or(config.num_layers),
        norm: NormKind::Rms,
        norm_place: NormPlace::Before,
        epsilon: config.layer_norm_epsilon,
        biases: false,
        activation,
        positions: Positions::Relative(Buckets {
            count: config.relative_attention_num_buckets,
            reach: config.relative_attention_max_distance.unwrap_or(128),
        }),
        embedding_scale: 1.0,
        attention_scale: 1.0,
        output_scale: if scales_output { (config.d_model as f32).sqrt().recip() } else { 1.0 },
        max_tokens: 512,
        framing: Framing {
            prompt: Some(prompt),
            after_source: vec![Mark::Token(config.eos_token_id)],
            before_target: vec![Mark::Token(config.decoder_start_token_id.unwrap_or(0))],
            ..Framing::default()
        },
        end: config.eos_token_id,
        unknown: 2,
        banned: None,
        fits_f16: false,
    }
}

fn names(feed_forward: FeedForwardNames) -> Names {
    Names {
        embeddings: &["shared", "decoder.embed_tokens", "encoder.embed_tokens"],
        head: "lm_head",
        head_bias: None,
        positions: "{stack}.block.0.layer.0.SelfAttention.relative_attention_bias",
        languages: None,
        first_norm: None,
        final_norm: Some("{stack}.final_layer_norm"),
        self_attention: AttentionNames {
            prefix: "{stack}.block.{layer}.layer.0",
            norm: "layer_norm",
            linears: ["SelfAttention.q", "SelfAttention.k", "SelfAttention.v", "SelfAttention.o"],
        },
        cross_attention: AttentionNames {
            prefix: "{stack}.block.{layer}.layer.1",
            norm: "layer_norm",
            linears: ["EncDecAttention.q", "EncDecAttention.k", "EncDecAttention.v", "EncDecAttention.o"],
        },
        feed_forward_prefixes: ["{stack}.block.{layer}.layer.1", "{stack}.block.{layer}.layer.2"],
        feed_forward,
    }
}

fn prompt(pair: Pair) -> String {
    format!("translate {} to {}: ", english_name(pair.source), english_name(pair.target))
}
