//! The configuration and weight names that `transformers` took from fairseq, and that all families but T5 share.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::{
    graph::{Activation, NormKind},
    model::{
        Token, Tokenizer,
        framing::{Framing, Mark},
        names::{AttentionNames, FeedForwardNames, Names},
        positions::Positions,
        spec::{NormPlace, Spec},
    },
};

#[derive(Deserialize)]
pub struct Config {
    vocab_size: usize,
    pub d_model: usize,
    encoder_ffn_dim: usize,
    encoder_attention_heads: usize,
    decoder_attention_heads: usize,
    encoder_layers: usize,
    decoder_layers: usize,
    max_position_embeddings: usize,
    activation_function: ActivationName,
    scale_embedding: Option<bool>,
    share_encoder_decoder_embeddings: Option<bool>,
    pub decoder_start_token_id: Option<Token>,
    pub eos_token_id: Token,
    pub pad_token_id: Token,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "snake_case")]
enum ActivationName {
    Relu,
    Gelu,
    GeluNew,
    #[serde(alias = "silu")]
    Swish,
}

pub const NAMES: Names = Names {
    embeddings: &["model.shared", "model.decoder.embed_tokens", "model.encoder.embed_tokens", "lm_head"],
    head: "lm_head",
    head_bias: Some("final_logits_bias"),
    positions: "model.{stack}.embed_positions",
    languages: None,
    first_norm: None,
    final_norm: None,
    self_attention: AttentionNames {
        prefix: "model.{stack}.layers.{layer}",
        norm: "self_attn_layer_norm",
        linears: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.out_proj"],
    },
    cross_attention: AttentionNames {
        prefix: "model.{stack}.layers.{layer}",
        norm: "encoder_attn_layer_norm",
        linears: ["encoder_attn.q_proj", "encoder_attn.k_proj", "encoder_attn.v_proj", "encoder_attn.out_proj"],
    },
    feed_forward_prefixes: ["model.{stack}.layers.{layer}"; 2],
    feed_forward: FeedForwardNames { norm: "final_layer_norm", expand: "fc1", gated: None, contract: "fc2" },
};

pub const FIRST_NORM: Option<&str> = Some("model.{stack}.layernorm_embedding");
pub const FINAL_NORM: Option<&str> = Some("model.{stack}.layer_norm");

impl Config {
    pub fn start(&self) -> Result<Mark> {
        self.decoder_start_token_id.map(Mark::Token).context("config.json has no decoder_start_token_id")
    }

    pub fn end(&self) -> Mark {
        Mark::Token(self.eos_token_id)
    }

    pub fn spec(
        &self,
        tokenizer: &Tokenizer,
        framing: Framing,
        place: NormPlace,
        positions: Positions,
    ) -> Result<Spec> {
        let (width, heads) = (self.d_model, self.encoder_attention_heads);
        let is_shared = self.share_encoder_decoder_embeddings.unwrap_or(true);
        ensure!(is_shared, "config.json gives each language its own embedding, which is not supported");
        ensure!(heads == self.decoder_attention_heads, "config.json gives the encoder and decoder different heads");
        ensure!(heads > 0 && width % heads == 0, "config.json cannot share a width of {width} among {heads} heads");
        Ok(Spec {
            vocabulary: self.vocab_size,
            width,
            inner_width: self.encoder_ffn_dim,
            heads,
            head_size: width / heads,
            encoder_layers: self.encoder_layers,
            decoder_layers: self.decoder_layers,
            norm: NormKind::Layer,
            norm_place: place,
            epsilon: 1e-5,
            biases: true,
            activation: match self.activation_function {
                ActivationName::Relu => Activation::Relu,
                ActivationName::Gelu => Activation::Gelu,
                ActivationName::GeluNew => Activation::GeluTanh,
                ActivationName::Swish => Activation::Swish,
            },
            positions,
            embedding_scale: if self.scale_embedding == Some(true) { (width as f32).sqrt() } else { 1.0 },
            attention_scale: ((width / heads) as f32).sqrt().recip(),
            output_scale: 1.0,
            max_tokens: self.max_position_embeddings,
            framing,
            end: self.eos_token_id,
            unknown: tokenizer.token("<unk>")?,
            banned: None,
            fits_f16: true,
        })
    }
}
