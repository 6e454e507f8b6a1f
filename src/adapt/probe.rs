//! Tries a goal's model and back-translator on a few sentences, to find how good and how fast they are.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::direction::Direction;
use crate::model::Scorer;

const SENTENCES: usize = 96;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Probe {
    /// The model's doubt about its own translations over the back-translator's: above 1, the back-translator is the
    /// better of the two. It needs no references, and both see the same sentences. It is 0 where that is unknown.
    pub strength: f32,
    pub forward_seconds: f32,
    pub back_seconds: f32,
    /// The mean length of a sentence.
    pub target_tokens: f32,
    source_tokens: f32,
}

#[derive(Default)]
struct Trial {
    translations: Vec<String>,
    seconds_each: f32,
    /// The model's mean loss on a sentence of its own output.
    doubt: f32,
}

impl Probe {
    /// Takes target sentences there and back. Where there are none, the model's own translations stand for them.
    pub fn run(forward: &Direction, back: Option<&Direction>, sources: &[String], targets: &[String]) -> Result<Self> {
        let [sources, targets] = [sources, targets].map(|sentences| &sentences[..sentences.len().min(SENTENCES)]);
        let way_back = |back| match targets {
            [] => Trial::of(back, &forward.translate(sources)?),
            _ => Trial::of(back, targets),
        };
        let again = back.map(way_back).transpose()?.unwrap_or_default();
        let there = Trial::of(forward, if back.is_some() { &again.translations } else { sources })?;
        let targets = if targets.is_empty() { &there.translations } else { targets };
        let tokens = |direction: &Direction, sentences: &[String]| -> Result<f32> {
            let lengths = sentences.iter().map(|it| Ok(direction.options.model.target_tokens(it)?.len()));
            Ok(lengths.sum::<Result<usize>>()? as f32 / sentences.len() as f32)
        };
        Ok(Self {
            strength: ratio(there.doubt, again.doubt),
            forward_seconds: there.seconds_each,
            back_seconds: again.seconds_each,
            target_tokens: tokens(forward, targets)?,
            source_tokens: tokens(back.unwrap_or(forward), if sources.is_empty() { targets } else { sources })?,
        })
    }

    /// As the back-translator sees it.
    pub fn reversed(self) -> Self {
        Self {
            strength: ratio(1.0, self.strength),
            forward_seconds: self.back_seconds,
            back_seconds: self.forward_seconds,
            target_tokens: self.source_tokens,
            source_tokens: self.target_tokens,
        }
    }
}

fn ratio(a: f32, b: f32) -> f32 {
    Some(a / b).filter(|ratio| ratio.is_finite()).unwrap_or(0.0)
}

impl Trial {
    fn of(direction: &Direction, sentences: &[String]) -> Result<Self> {
        // The first call makes the sessions, which is no part of the rate.
        direction.translate(&sentences[..sentences.len().min(4)])?;
        let start = Instant::now();
        let translations = direction.translate(sentences)?;
        let seconds_each = start.elapsed().as_secs_f32() / sentences.len() as f32;
        let examples: Vec<_> =
            sentences.iter().zip(&translations).map(|(a, b)| direction.example(a, b)).collect::<Result<_>>()?;
        let examples: Vec<_> = examples.iter().flatten().collect();
        if examples.is_empty() {
            return Ok(Self { translations, seconds_each, doubt: f32::NAN });
        }
        let losses = Scorer::new(&direction.options.model, direction.options.adapter.as_ref())?.losses(&examples)?;
        Ok(Self { translations, seconds_each, doubt: losses.iter().sum::<f32>() / examples.len() as f32 })
    }
}
