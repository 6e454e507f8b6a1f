//! Keeps the back-translations that say what their target says.

use anyhow::Result;
use rayon::prelude::*;

use super::direction::Direction;
use crate::model::{Example, Scorer};

const BATCH: usize = 16;
/// The loss of a sentence that the model cannot learn from.
const WORST: f32 = f32::MAX;

/// A scorer for each thread, made on first use.
#[derive(Default)]
pub struct Graders(Vec<Scorer>);

impl Graders {
    /// The model's mean loss on a token of each target.
    pub fn losses(&mut self, forward: &Direction, sources: &[String], targets: &[String]) -> Result<Vec<f32>> {
        while self.0.len() < rayon::current_num_threads() {
            self.0.push(Scorer::new(&forward.options.model, forward.options.adapter.as_ref())?);
        }
        let examples: Vec<_> =
            sources.par_iter().zip(targets).map(|(a, b)| forward.example(a, b)).collect::<Result<_>>()?;
        let shares = examples.par_chunks(examples.len().div_ceil(self.0.len()).max(1)).zip(&mut self.0);
        let of_share = |(share, scorer): (&[_], &mut Scorer)| -> Result<Vec<_>> {
            share.chunks(BATCH).map(|batch| mean_losses(scorer, batch)).collect()
        };
        Ok(shares.map(of_share).collect::<Result<Vec<_>>>()?.concat().concat())
    }
}

fn mean_losses(scorer: &mut Scorer, batch: &[Option<Example>]) -> Result<Vec<f32>> {
    let examples: Vec<_> = batch.iter().flatten().collect();
    let mut losses = if examples.is_empty() { vec![] } else { scorer.losses(&examples)? }.into_iter();
    let mut mean = |count: usize| (losses.by_ref().take(count).sum::<f32>() / count as f32).min(WORST);
    Ok(batch.iter().map(|example| example.as_ref().map_or(WORST, |it| mean(it.target.len()))).collect())
}

/// Drops odd lengths, then the sentences with the highest loss, until the share `keep` is left.
pub fn best<'a>(
    graded: &'a [(String, f32)],
    targets: &'a [String],
    keep: f32,
    length_tolerance: Option<f32>,
) -> impl Iterator<Item = [&'a String; 2]> {
    let all = graded.iter().zip(targets).map(|((source, loss), target)| ([source, target], *loss));
    let mut all = of_usual_length(all.collect(), length_tolerance, |(bitext, _)| *bitext);
    all.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    all.into_iter().take((graded.len() as f32 * keep).ceil() as usize).map(|(bitext, _)| bitext)
}

/// Drops the items whose ratio of lengths is further from the median than the factor `tolerance`.
pub fn of_usual_length<T>(mut all: Vec<T>, tolerance: Option<f32>, bitext: fn(&T) -> [&String; 2]) -> Vec<T> {
    let ratio = |item: &T| {
        let [source, target] = bitext(item);
        source.len() as f32 / target.len() as f32
    };
    all.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
    if let Some((usual, tolerance)) = all.get(all.len() / 2).map(ratio).zip(tolerance) {
        all.retain(|item| (usual / tolerance..=usual * tolerance).contains(&ratio(item)));
    }
    all
}
