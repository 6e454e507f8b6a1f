//! Fills the transformer with a checkpoint's weights, by a family's names for them.

use std::{cell::RefCell, sync::Arc};

use anyhow::{Context, Result, ensure};

use super::{
    checkpoint::Checkpoint,
    family::Family,
    names::{AttentionNames, Names},
    positions::{Buckets, Positions, in_each_language, sinusoids},
    spec::Spec,
    transformer::{Attention, FeedForward, Layer, Stack, Transformer},
};
use crate::graph::{Heads, Linear, Norm, Weight};

/// The bias of a banned token: it leaves no share of the softmax, and still fits in 16 bits.
const NEVER: f32 = -1e4;

/// A tensor of the checkpoint. As a matrix, its rows run along its last axis.
pub struct Stored {
    pub shape: Vec<usize>,
    pub weight: Arc<Weight>,
}

/// The transformer, and every tensor that went into it.
pub fn assemble(family: &Family, checkpoint: &Checkpoint) -> Result<(Transformer, Vec<Stored>)> {
    let (spec, used) = (&family.spec, RefCell::default());
    let names = family.names.as_ref().context("its family has no map of weights")?;
    let [encoder, decoder] =
        [false, true].map(|in_decoder| Place { spec, names, checkpoint, used: &used, in_decoder, layer: 0 });
    let (table, head) = ([spec.vocabulary, spec.width], [names.head, "weight"]);
    let [in_encoder, in_decoder] = [encoder, decoder].map(|place| place.name(&[names.embeddings[0]]));
    let embedding = decoder.embedding()?;
    let source_embedding = if in_encoder == in_decoder { embedding.clone() } else { encoder.embedding()? };
    let head = if decoder.has(&head) { decoder.weight(&head, &table)? } else { embedding.clone() };
    let transformer = Transformer {
        embedding_scale: spec.embedding_scale,
        norm_place: spec.norm_place,
        encoder: encoder.stack(source_embedding, spec.encoder_layers)?,
        decoder: decoder.stack(embedding, spec.decoder_layers)?,
        output_scale: spec.output_scale,
        head: Linear { weight: head, bias: decoder.head_bias()? },
    };
    Ok((transformer, used.take()))
}

/// A layer of a stack, which fills in the blanks of a name.
#[derive(Clone, Copy)]
struct Place<'a> {
    spec: &'a Spec,
    names: &'a Names,
    checkpoint: &'a Checkpoint,
    used: &'a RefCell<Vec<Stored>>,
    in_decoder: bool,
    layer: usize,
}

impl Place<'_> {
    fn embedding(self) -> Result<Arc<Weight>> {
        let Self { spec, names, .. } = self;
        let all: Vec<_> = names.embeddings.iter().map(|name| self.name(&[name, "weight"])).collect();
        let stored_as = all.iter().find(|name| self.checkpoint.has(name)).unwrap_or(&all[0]);
        self.renamed_weight(stored_as, &all[0], &[spec.vocabulary, spec.width])
    }

    fn with_languages(self, positions: Arc<Weight>) -> Result<Arc<Weight>> {
        let Self { spec, names, .. } = self;
        let count = spec.framing.languages.len();
        let Some(name) = names.languages.filter(|_| count > 0) else { return Ok(positions) };
        Ok(in_each_language(positions, self.values(&[name, "weight"], &[count, spec.width])?))
    }

    fn stack(self, embedding: Arc<Weight>, count: usize) -> Result<Stack> {
        let Self { spec, names, .. } = self;
        let (positions, distance_bias) = match spec.positions {
            Positions::Relative(buckets) => (None, Some(self.distance_bias(buckets)?)),
            Positions::Learned { first } => {
                (Some(self.weight(&[names.positions, "weight"], &[first + spec.max_tokens, spec.width])?), None)
            }
            Positions::Sinusoidal { first, steps } => {
                (Some(sinusoids([first + spec.max_tokens, spec.width], steps)), None)
            }
        };
        let positions = positions.map(|positions| self.with_languages(positions)).transpose()?;
        let layers = (0..count).map(|layer| Self { layer, ..self }.layer(&distance_bias)).collect::<Result<_>>()?;
        Self { layer: count, ..self }.ensure_absent()?;
        let norm = |name: Option<&str>| name.map(|name| self.norm(&[name])).transpose();
        Ok(Stack {
            embedding,
            positions,
            first_norm: norm(names.first_norm)?,
            layers,
            final_norm: norm(names.final_norm)?,
        })
    }

    fn ensure_absent(self) -> Result<()> {
        let AttentionNames { prefix, norm, .. } = self.names.self_attention;
        let (path, name) = (self.checkpoint.path().display(), self.name(&[prefix, norm, "weight"]));
        ensure!(!self.checkpoint.has(&name), "{path} has {name}, but the configuration says {} layers", self.layer);
        Ok(())
    }

    fn layer(self, distance_bias: &Option<Arc<[f32]>>) -> Result<Layer> {
        let names = self.names;
        Ok(Layer {
            self_attention: self.attention(&names.self_attention, distance_bias.clone())?,
            cross_attention: self.in_decoder.then(|| self.attention(&names.cross_attention, None)).transpose()?,
            feed_forward: self.feed_forward()?,
        })
    }

    fn attention(self, names: &AttentionNames, distance_bias: Option<Arc<[f32]>>) -> Result<Attention> {
        let spec = self.spec;
        let heads = Heads { count: spec.heads, size: spec.head_size, scale: spec.attention_scale, distance_bias };
        let [query, key, value, output] = names.linears;
        let into_heads = |name| self.linear(&[names.prefix, name], [heads.width(), spec.width]);
        Ok(Attention {
            norm: self.norm(&[names.prefix, names.norm])?,
            query: into_heads(query)?,
            key: into_heads(key)?,
            value: into_heads(value)?,
            output: self.linear(&[names.prefix, output], [spec.width, heads.width()])?,
            heads,
        })
    }

    fn feed_forward(self) -> Result<FeedForward> {
        let Self { spec, names, .. } = self;
        let (prefix, names) = (names.feed_forward_prefixes[usize::from(self.in_decoder)], &names.feed_forward);
        let widening = |name| self.linear(&[prefix, name], [spec.inner_width, spec.width]);
        Ok(FeedForward {
            norm: self.norm(&[prefix, names.norm])?,
            expand: widening(names.expand)?,
            activation: spec.activation,
            gated: names.gated.map(widening).transpose()?,
            contract: self.linear(&[prefix, names.contract], [spec.width, spec.inner_width])?,
        })
    }

    /// Spreads the checkpoint's bias for each bucket over the distances in that bucket.
    fn distance_bias(self, buckets: Buckets) -> Result<Arc<[f32]>> {
        let Self { spec, names, .. } = self;
        let (table, reach) =
            (&self.values(&[names.positions, "weight"], &[buckets.count, spec.heads])?, buckets.reach as isize);
        let of_head = |head| {
            (-reach..=reach).map(move |distance| table[buckets.of(distance, self.in_decoder) * spec.heads + head])
        };
        Ok((0..spec.heads).flat_map(of_head).collect())
    }

    /// A bias bans a token from every search at no cost, and leaves the other tokens' probabilities summing to one.
    fn head_bias(self) -> Result<Option<Arc<[f32]>>> {
        let Self { spec, names, .. } = self;
        let stored = names.head_bias.filter(|name| self.has(&[name]));
        let mut bias = stored.map(|name| self.values(&[name], &[1, spec.vocabulary])).transpose()?;
        if let Some(banned) = spec.banned {
            Arc::make_mut(bias.get_or_insert_with(|| vec![0.0; spec.vocabulary].into()))[banned as usize] = NEVER;
        }
        Ok(bias)
    }

    fn norm(self, parts: &[&str]) -> Result<Norm> {
        let (spec, name) = (self.spec, parts.join("."));
        let gain = self.values(&[&name, "weight"], &[spec.width])?;
        Ok(Norm { kind: spec.norm, epsilon: spec.epsilon, gain, bias: self.bias(&name, spec.width)? })
    }

    fn linear(self, parts: &[&str], shape: [usize; 2]) -> Result<Linear> {
        let name = parts.join(".");
        Ok(Linear { weight: self.weight(&[&name, "weight"], &shape)?, bias: self.bias(&name, shape[0])? })
    }

    fn bias(self, layer: &str, width: usize) -> Result<Option<Arc<[f32]>>> {
        self.spec.biases.then(|| self.values(&[layer, "bias"], &[width])).transpose()
    }

    fn values(self, parts: &[&str], shape: &[usize]) -> Result<Arc<[f32]>> {
        Ok(self.weight(parts, shape)?.read_all()?.into())
    }

    fn weight(self, parts: &[&str], shape: &[usize]) -> Result<Arc<Weight>> {
        let name = self.name(parts);
        self.renamed_weight(&name, &name, shape)
    }

    fn renamed_weight(self, stored_as: &str, name: &str, shape: &[usize]) -> Result<Arc<Weight>> {
        let (width, rows) = shape.split_last().expect("a tensor has axes");
        let weight = Weight::new(name, [rows.iter().product(), *width], self.checkpoint.reader(stored_as, shape)?);
        self.used.borrow_mut().push(Stored { shape: shape.into(), weight: weight.clone() });
        Ok(weight)
    }

    fn has(self, parts: &[&str]) -> bool {
        self.checkpoint.has(&self.name(parts))
    }

    fn name(self, parts: &[&str]) -> String {
        let stack = if self.in_decoder { "decoder" } else { "encoder" };
        parts.join(".").replace("{stack}", stack).replace("{layer}", &self.layer.to_string())
    }
}
