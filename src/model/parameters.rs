//! The matrices that training changes.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Result, ensure};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Adapter, Model, transformer::low_rank_names};
use crate::graph::Weight;

/// What training changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tuning {
    /// A low-rank change to each linear layer (LoRA).
    #[default]
    LowRank,
    /// Every weight matrix: linear layers, embeddings and the output projection.
    All,
}

/// By name: `<weight>.down` and `<weight>.up` for each adaptable weight, or else every tensor of the model.
#[derive(Clone)]
pub struct Parameters {
    pub(super) tuning: Tuning,
    pub(super) matrices: BTreeMap<String, Matrix>,
}

#[derive(Clone)]
pub(super) struct Matrix {
    pub shape: [usize; 2],
    pub values: Vec<f32>,
}

impl Parameters {
    /// Those that go on from `start`. It keeps its rank, and if it changed all weights, so do they.
    pub fn to_train(
        model: &Arc<Model>,
        start: Option<&Adapter>,
        tuning: Tuning,
        rank: usize,
        rng: &mut ChaCha8Rng,
    ) -> Result<Self> {
        match (start, tuning) {
            (Some(start), Tuning::LowRank) => start.parameters(),
            (None, Tuning::LowRank) => Ok(Self::low_rank(model, |_| rank).with_random_downs(rng)),
            (_, Tuning::All) => Self::all(start.map_or(model, |start| start.applied_to(model)), |weight| {
                let mut values = weight.read_all()?;
                if let Some(change) = start.and_then(|start| start.changes().get(weight.name())) {
                    change.add_to(0, &mut values);
                }
                Ok(values)
            }),
        }
    }

    /// An untrained model of the same shape. T5's biases for distances stay, as a scheme of positions like any other.
    pub fn random(model: &Model, rng: &mut ChaCha8Rng) -> Result<Self> {
        let deviations = deviations(model)?;
        Self::all(model, |weight| {
            let ([rows, width], name) = (weight.shape(), weight.name());
            let bound = deviations.get(name).map(|deviation| deviation * 3f32.sqrt());
            Ok(match bound {
                Some(bound) => (0..rows * width).map(|_| rng.random_range(-bound..bound)).collect(),
                None if rows > 1 => weight.read_all()?,
                None => vec![if name.ends_with("bias") { 0.0 } else { 1.0 }; width],
            })
        })
    }

    pub(super) fn low_rank(model: &Model, rank_of: impl Fn(&str) -> usize) -> Self {
        let zeros = |shape @ [rows, width]: [usize; 2]| Matrix { shape, values: vec![0.0; rows * width] };
        let matrices = model.adaptable_weights().flat_map(|weight| {
            let ([outputs, inputs], rank) = (weight.shape(), rank_of(weight.name()));
            low_rank_names(weight.name()).into_iter().zip([[rank, inputs], [outputs, rank]].map(zeros))
        });
        Self { tuning: Tuning::LowRank, matrices: matrices.collect() }
    }

    pub(super) fn all(model: &Model, mut values: impl FnMut(&Weight) -> Result<Vec<f32>>) -> Result<Self> {
        let matrix =
            |weight: &Weight| Ok((weight.name().to_owned(), Matrix { shape: weight.shape(), values: values(weight)? }));
        Ok(Self {
            tuning: Tuning::All,
            matrices: model.tensors().iter().map(|it| &*it.weight).map(matrix).collect::<Result<_>>()?,
        })
    }

    /// The changes stay zero, since each `up` does.
    fn with_random_downs(mut self, rng: &mut ChaCha8Rng) -> Self {
        for (_, down) in self.matrices.iter_mut().filter(|(name, _)| name.ends_with(".down")) {
            let bound = (down.shape[1] as f32).sqrt().recip();
            down.values.fill_with(|| rng.random_range(-bound..bound));
        }
        self
    }

    /// For each matrix, the unit of its steps. T5's weights differ in size by orders of magnitude, so each change is
    /// measured against its own weight.
    pub fn scales(&self, model: &Model) -> Result<Vec<f32>> {
        let weights: BTreeMap<_, _> = model.tensors().iter().map(|it| (it.weight.name(), &it.weight)).collect();
        let scale = |(name, matrix): (&String, &Matrix)| match (self.tuning, name.strip_suffix(".up")) {
            (Tuning::All, _) => Ok(weights[&**name].root_mean_square()?.max(1e-3)),
            (Tuning::LowRank, None) => Ok(1.0),
            (Tuning::LowRank, Some(name)) => {
                let narrowing = weights[name].shape()[1] as f32 / matrix.shape[1] as f32;
                Ok(4.0 * weights[name].root_mean_square()? * narrowing.sqrt())
            }
        };
        self.matrices.iter().map(scale).collect()
    }

    /// By `share` of the way.
    pub fn moved_towards(mut self, goal: &Self, share: f32) -> Self {
        for (values, goal) in self.matrices_mut().zip(goal.matrices.values()) {
            values.iter_mut().zip(&goal.values).for_each(|(value, goal)| *value += share * (goal - *value));
        }
        self
    }

    /// In the order of their names.
    pub fn matrices_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.matrices.values_mut().map(|matrix| &mut matrix.values[..])
    }

    pub fn views(&self) -> impl Iterator<Item = (&str, TensorView<'_>)> {
        self.matrices.iter().map(|(name, Matrix { shape, values })| {
            (&**name, TensorView::new(Dtype::F32, shape.into(), bytemuck::cast_slice(values)).expect("the shape fits"))
        })
    }

    /// Takes each matrix from the tensor that has its name after `prefix`.
    pub fn read(&mut self, file: &SafeTensors, prefix: &str) -> Result<()> {
        for (name, Matrix { shape, values }) in &mut self.matrices {
            let tensor = file.tensor(&format!("{prefix}{name}"))?;
            ensure!(
                tensor.dtype() == Dtype::F32 && tensor.shape() == shape,
                "{name} is not an f32 matrix of {shape:?}"
            );
            *values = bytemuck::pod_collect_to_vec(tensor.data());
            ensure!(values.iter().all(|value| value.is_finite()), "{name} holds values that are not numbers");
        }
        Ok(())
    }
}

/// The deviations of random weights at which every activation, score and logit starts with a size of about 1.
fn deviations(model: &Model) -> Result<BTreeMap<&str, f32>> {
    let (spec, transformer) = (model.spec(), model.transformer()?);
    let embedding = 1.0 / ((spec.width as f32).sqrt() * spec.output_scale);
    let tables =
        model.tensors().iter().map(|it| &it.weight).filter(|it| it.shape()[0] > 1 && it.shape()[1] == spec.width);
    let mut all: BTreeMap<_, _> = tables.map(|table| (table.name(), embedding * spec.embedding_scale)).collect();
    all.extend(
        [&transformer.encoder.embedding, &transformer.decoder.embedding, &transformer.head.weight]
            .map(|table| (table.name(), embedding)),
    );
    all.extend(model.adaptable_weights().map(|weight| (weight.name(), (weight.shape()[1] as f32).sqrt().recip())));
    let query = 1.0 / (((spec.width * spec.head_size) as f32).sqrt() * spec.attention_scale);
    let layers = transformer.encoder.layers.iter().chain(&transformer.decoder.layers);
    let attentions = layers.flat_map(|layer| [&layer.self_attention].into_iter().chain(&layer.cross_attention));
    all.extend(attentions.map(|attention| (attention.query.weight.name(), query)));
    Ok(all)
}
