//! Takes training steps. On the CPU, each thread finds the gradient of a part of the batch.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use safetensors::{SafeTensors, tensor::TensorView};

use super::{AdaptError, device_steps::DeviceSteps, optimizer::Optimizer};
use crate::model::{Exercise, Model, Parameters, TrainingStep};

/// A part of a batch with fewer target tokens would spend its time on reading the weights.
const SMALLEST_PART: usize = 64;

pub struct Trainer {
    optimizer: Optimizer,
    steps: Steps,
}

enum Steps {
    Threads(Vec<Part>),
    Device(Box<DeviceSteps>),
}

struct Part {
    step: TrainingStep,
    gradient: Parameters,
}

impl Trainer {
    /// Uses the threads of the current rayon pool.
    pub fn new(model: &Arc<Model>, parameters: Parameters, batch_tokens: usize) -> Result<Self> {
        let optimizer = Optimizer::new(model, parameters)?;
        if model.trains_on_device()? {
            return Ok(Self { steps: Steps::Device(DeviceSteps::new(model, &optimizer)?.into()), optimizer });
        }
        let (values, count) = (optimizer.values(), parts(rayon::current_num_threads(), batch_tokens));
        let part = |_| Ok(Part { step: TrainingStep::new(model, values)?, gradient: values.clone() });
        Ok(Self { steps: Steps::Threads((0..count).into_par_iter().map(part).collect::<Result<_>>()?), optimizer })
    }

    /// Takes one step, and returns the mean loss of a target token before it.
    pub fn step(&mut self, batch: &[Exercise], learning_rate: f32) -> Result<f32> {
        let (weight, optimizer) =
            (1.0 / batch.iter().map(Exercise::labels).sum::<usize>().max(1) as f32, &mut self.optimizer);
        match &mut self.steps {
            Steps::Threads(parts) => {
                let shares = balance(batch, parts.len().min(batch.len()));
                let (parts, values) = (&mut parts[..shares.len()], optimizer.values());
                let run = |(part, share): (&mut Part, &Vec<&Exercise>)| {
                    part.step.run(values, share, weight, &mut part.gradient)
                };
                let loss =
                    finite(parts.par_iter_mut().zip(&shares).map(run).collect::<Result<Vec<_>>>()?.iter().sum())?;
                let schedule = optimizer.schedule(learning_rate);
                optimizer.follow(&mut parts.iter_mut().map(|part| &mut part.gradient).collect::<Vec<_>>(), schedule);
                Ok(loss)
            }
            Steps::Device(steps) => {
                let loss = finite(steps.differentiate(optimizer, batch, weight)?)?;
                steps.follow(optimizer.schedule(learning_rate))?;
                Ok(loss)
            }
        }
    }

    pub fn result(&mut self) -> Result<&Parameters> {
        Ok(self.up_to_date()?.average())
    }

    pub(super) fn steps(&self) -> usize {
        self.optimizer.steps()
    }

    pub(super) fn begin_stage(&mut self, start: Parameters) -> Result<()> {
        self.up_to_date().map(|optimizer| optimizer.begin_stage(start))
    }

    pub(super) fn state(&mut self, prefix: &str) -> Result<Vec<(String, TensorView<'_>)>> {
        Ok(self.up_to_date()?.state(prefix))
    }

    pub(super) fn restore(&mut self, saved: &SafeTensors, prefix: &str) -> Result<()> {
        self.up_to_date()?.restore(saved, prefix)
    }

    fn up_to_date(&mut self) -> Result<&mut Optimizer> {
        if let Steps::Device(steps) = &mut self.steps {
            steps.hand_back(&mut self.optimizer)?;
        }
        Ok(&mut self.optimizer)
    }
}

fn finite(loss: f32) -> Result<f32> {
    if !loss.is_finite() {
        Err(AdaptError::Unfit("the loss diverged; lower the recipe's learning_rate".into()))?;
    }
    Ok(loss)
}

pub(super) fn parts(threads: usize, batch_tokens: usize) -> usize {
    threads.min(batch_tokens / SMALLEST_PART).max(1)
}

/// Deals out the longest first, each to the share with the least work so far.
fn balance(batch: &[Exercise], count: usize) -> Vec<Vec<&Exercise>> {
    let work = |exercise: &Exercise| 2 * exercise.source().len() + 3 * exercise.labels();
    let (mut sorted, mut shares) = (Vec::from_iter(batch), vec![(0, vec![]); count]);
    sorted.sort_by_key(|exercise| std::cmp::Reverse(work(exercise)));
    for exercise in sorted {
        let (total, share) = shares.iter_mut().min_by_key(|(total, _)| *total).expect("there is a share");
        *total += work(exercise);
        share.push(exercise);
    }
    shares.into_iter().map(|(_, share)| share).collect()
}
