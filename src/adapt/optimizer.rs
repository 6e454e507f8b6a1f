//! Adam, with a running average of its steps as the result.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use crate::{
    graph::Number,
    model::{Model, Parameters},
};

const BETAS: [f32; 2] = [0.9, 0.98];
const WARM_UP_STEPS: f32 = 20.0;
/// The average covers about one in this many of a stage's steps so far. It does what a falling rate would, but needs no
/// number of steps in advance, so training can stop whenever its time is up.
const AVERAGE_PARTS: f32 = 6.0;

pub struct Optimizer {
    /// In all, and in this stage.
    steps: [u32; 2],
    /// The size of each matrix's steps, in learning rates.
    gains: Vec<f32>,
    values: Parameters,
    mean: Parameters,
    square: Parameters,
    average: Parameters,
}

impl Optimizer {
    pub fn new(model: &Model, values: Parameters) -> Result<Self> {
        let (gains, average, mut mean) = (values.scales(model)?, values.clone(), values.clone());
        mean.matrices_mut().for_each(|matrix| matrix.fill(0.0));
        Ok(Self { steps: [0; 2], gains, values, square: mean.clone(), mean, average })
    }

    pub fn values(&self) -> &Parameters {
        &self.values
    }

    pub fn average(&self) -> &Parameters {
        &self.average
    }

    pub fn gains(&self) -> &[f32] {
        &self.gains
    }

    /// In the order that [`adam`] takes them.
    pub fn sets_mut(&mut self) -> [&mut Parameters; 4] {
        [&mut self.values, &mut self.mean, &mut self.square, &mut self.average]
    }

    pub fn steps(&self) -> usize {
        self.steps[0] as usize
    }

    /// Goes on from the last stage's result, and warms up again.
    pub fn begin_stage(&mut self, start: Parameters) {
        self.values = start;
        self.steps[1] = 0;
    }

    /// Counts a step, and returns its rate and its share of the average.
    pub fn schedule(&mut self, learning_rate: f32) -> [f32; 2] {
        self.steps = self.steps.map(|steps| steps + 1);
        let [steps, in_stage] = self.steps.map(|steps| steps as f32);
        let correction = (1.0 - BETAS[1].powf(steps)).sqrt() / (1.0 - BETAS[0].powf(steps));
        let rate = learning_rate * correction * (in_stage / WARM_UP_STEPS).min(1.0);
        [rate, AVERAGE_PARTS / (in_stage + AVERAGE_PARTS - 1.0)]
    }

    /// Follows the sum of `gradients`, and overwrites the first with that sum.
    pub fn follow(&mut self, gradients: &mut [&mut Parameters], schedule: [f32; 2]) {
        let (first, others) = gradients.split_first_mut().expect("there is a gradient");
        let others: Vec<Vec<_>> = others.iter_mut().map(|it| it.matrices_mut().map(|it| &*it).collect()).collect();
        let [values, mean, square, average, first] =
            [&mut self.values, &mut self.mean, &mut self.square, &mut self.average, first]
                .map(|it| Vec::from_iter(it.matrices_mut()));
        let all = (values, mean, square, average, first, &self.gains).into_par_iter().enumerate();
        all.for_each(|(index, (values, mean, square, average, gradient, gain))| {
            for other in &others {
                gradient.iter_mut().zip(other[index]).for_each(|(sum, term)| *sum += term);
            }
            update(values, mean, square, average, gradient, *gain, schedule);
        });
    }

    /// All that [`Self::restore`] needs, under names that begin with `prefix`.
    pub fn state(&self, prefix: &str) -> Vec<(String, TensorView<'_>)> {
        let steps = TensorView::new(Dtype::U32, vec![2], bytemuck::cast_slice(&self.steps)).expect("the shape fits");
        let sets = [&self.values, &self.mean, &self.square, &self.average].into_iter().enumerate();
        let tensors =
            sets.flat_map(|(set, it)| it.views().map(move |(name, view)| (format!("{prefix}/{set}/{name}"), view)));
        tensors.chain([(prefix.to_owned(), steps)]).collect()
    }

    /// Does nothing if `saved` has no state under `prefix`.
    pub fn restore(&mut self, saved: &SafeTensors, prefix: &str) -> Result<()> {
        let Ok(steps) = saved.tensor(prefix) else { return Ok(()) };
        ensure!(steps.data().len() == size_of_val(&self.steps), "the saved weights are damaged");
        self.steps = bytemuck::pod_read_unaligned(steps.data());
        self.sets_mut().into_iter().enumerate().try_for_each(|(set, it)| it.read(saved, &format!("{prefix}/{set}/")))
    }
}

/// One step, for a number or for a tensor on the device.
#[inline]
pub fn adam<T: Number>(
    [value, mean, square, average]: [T; 4],
    gradient: T,
    gain: f32,
    [rate, share]: [T; 2],
) -> [T; 4] {
    let mean = mean * BETAS[0] + gradient * (1.0 - BETAS[0]);
    let square = square * BETAS[1] + gradient * gradient * (1.0 - BETAS[1]);
    let value = value - rate * gain * mean / (square.sqrt() + 1e-8 / gain);
    [value, mean, square, average + (value - average) * share]
}

/// The slices are apart, so that the compiler knows that they do not overlap.
fn update(
    values: &mut [f32],
    mean: &mut [f32],
    square: &mut [f32],
    average: &mut [f32],
    gradient: &[f32],
    gain: f32,
    schedule: [f32; 2],
) {
    for ((((value, mean), square), average), &gradient) in
        values.iter_mut().zip(mean).zip(square).zip(average).zip(gradient)
    {
        [*value, *mean, *square, *average] = adam([*value, *mean, *square, *average], gradient, gain, schedule);
    }
}
