//! A goal with its text, as seen from the model's side and from the back-translator's.

use anyhow::Result;

use super::{
    AdaptError, Goal, Scenario,
    learners::Learners,
    probe::Probe,
    recipe::Mix,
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
    pub scenario: Scenario,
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
        // Training makes a model surer of itself by far more than it makes it better, so only plain models compare.
        let (forward, back) = learners.directions(goal, false);
        let (forward, back) = (forward.with(None), back.map(|back| back.with(None)));
        let probe = reader.clock.remember(|| Probe::run(&forward, back.as_ref(), sources, targets))?;
        Ok(Self { goal, texts, probe })
    }

    pub fn view(&self, reversed: bool) -> View<'_> {
        let Texts { source, target, parallel, coverage } = &self.texts;
        let (source, target, probe) =
            if reversed { (target, source, self.probe.reversed()) } else { (source, target, self.probe) };
        View { goal: self.goal, reversed, scenario: coverage.scenario(), source, target, parallel, probe }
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

    pub fn meets_conditions_of(&self, mix: &Mix) -> bool {
        (mix.scenarios.is_empty() || mix.scenarios.contains(&self.scenario))
            && (mix.min_strength..mix.max_strength.unwrap_or(f32::INFINITY)).contains(&self.probe.strength)
            && self.source.training.len() >= mix.min_source_sentences
            && mix.max_target_sentences.is_none_or(|most| self.target.training.len() <= most)
    }
}
