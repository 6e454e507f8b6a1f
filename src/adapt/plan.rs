//! Plans: how much of each piece of work a job does.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AdaptError, Stage};

/// However short the budget is, a piece works on this many sentences.
const FEWEST_PLANNED: usize = 32;

/// A job's pieces of work, in order. The same text, recipe, seed and plan give the same version on one kind of machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Plan(pub Vec<PlanItem>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanItem {
    pub stage: Stage,
    /// Steps of training, or else sentences.
    pub count: usize,
}

/// What is expected of a piece of work before it begins.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Estimate {
    pub stage: Stage,
    /// The items that it does even without the time.
    pub least: usize,
    /// The items that it stops at even with time to spare.
    pub most: usize,
    pub seconds_each: f32,
    pub seconds: f32,
    /// Whether only the budget limits it, so that it would take any time that it is left.
    pub is_hungry: bool,
}

impl Plan {
    pub(super) fn count(&self, index: usize, stage: Stage) -> Result<usize> {
        let unfit = || AdaptError::Unfit("the plan was made for another recipe or other text; leave it out".into());
        Ok(self.0.get(index).filter(|item| item.stage == stage).ok_or_else(unfit)?.count)
    }
}

impl Estimate {
    pub fn new(stage: Stage, items: f32, seconds_each: f32) -> Self {
        let least = if stage == Stage::Training { 1 } else { FEWEST_PLANNED };
        Self {
            stage,
            least,
            most: (items.ceil() as usize).max(least),
            seconds_each,
            seconds: items * seconds_each,
            is_hungry: false,
        }
    }

    /// Speeds come from a short probe, so work that the budget limits goes on for its share of the time, and not for the
    /// number of items that was expected to take.
    pub fn hungry_if(self, is_hungry: bool) -> Self {
        if is_hungry { Self { most: usize::MAX, is_hungry, ..self } } else { self }
    }
}
