//! A goal with its text, as seen from the model's side and from the back-translator's.

use anyhow::Result;

use super::{
    AdaptError, Goal,
    learners::Learners,
    probe::Probe,
    recipe::Text,
    texts::{Parallel, Reader, Side, Texts},
};
use crate::text::Pair;

pub struct Lesson<'a> {
    pub goal: &'a Goal,
    pub texts: Texts,
    pub probe: Probe,
}

/// A lesson for one direction of translation.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub goal: &'a Goal,
    /// Whether this is the back-translator's direction.
    pub reversed: bool,
    pub source: &'a Side,
    pub target: &'a Side,
    /// In the goal's own direction.
    pub parallel: &'a Parallel,
    pub probe: Probe,
}

impl<'a> Lesson<'a> {
    pub fn new(goal: &'a Goal, reader: &Reader, learners: &Learners) -> Result<Self> {
        let (texts, Goal { domain, pair, .. }) = (reader.read()?, goal);
        let (sources, targets) = (&texts.source.training, &texts.target.training);
        if sources.is_empty() && targets.is_empty() {
            let target = pair.target;
            Err(AdaptError::Unfit(format!("{domain} has no sentences to train {pair} on; upload text in {target}")))?;
        }
        if sources.is_empty() && goal.back_translator.is_none() {
            let (reverse, source) = (pair.reversed(), pair.source);
            Err(AdaptError::Unfit(format!(
                "no model serves {reverse} to back-translate with; add one, or upload text in {source}"
            )))?;
        }
        let (forward, back) = learners.directions(goal, false);
        let probe = reader.clock.remember(|| Probe::run(&forward, back.as_ref(), sources, targets))?;
        Ok(Self { goal, texts, probe })
    }

    pub fn view(&self, reversed: bool) -> View<'_> {
        let (goal, Texts { source, target, parallel, .. }) = (self.goal, &self.texts);
        match reversed {
            false => View { goal, reversed, source, target, parallel, probe: self.probe },
            true => View { goal, reversed, source: target, target: source, parallel, probe: self.probe.reversed() },
        }
    }

    /// Where the scenario calls for selection: whether the direction from the domain's text to the pool is reversed.
    pub fn selects_for(&self) -> Option<bool> {
        self.texts.coverage.scenario().calls_for_selection().then_some(self.texts.coverage.target_in)
    }
}

impl View<'_> {
    pub fn pair(&self) -> Pair {
        if self.reversed { self.goal.pair.reversed() } else { self.goal.pair }
    }

    /// A back-translator is worth nothing without text to back-translate, be it the domain's own or selected.
    pub fn strength(&self) -> f32 {
        if self.target.of(Text::Domain).is_empty() { 0.0 } else { self.probe.strength }
    }
}
