//! What a recipe may ask for.

use std::{fmt::Display, ops::RangeInclusive};

use super::recipe::{Method, Mix, Objective, Recipe, RecipeError, RecipeStage, Start};
use crate::{
    model::{MAX_RANK, Tuning},
    translate::MAX_BEAM,
};

type Checked = Result<(), RecipeError>;

impl Recipe {
    pub fn validate(&self) -> Checked {
        within("the length of name", self.name.len(), 1..=64)?;
        within("rank", self.rank, 1..=MAX_RANK)?;
        within("batch_tokens", self.batch_tokens, 16..=8192)?;
        within("selection.most", self.selection.most, 1..=300_000)?;
        within("the number of stages", self.stages.len(), 1..=16)?;
        self.stages.iter().try_for_each(check_stage)?;
        within("the sum of rounds", self.stages.iter().map(|stage| stage.rounds).sum(), 1..=1000)?;
        if self.start == Start::Random && self.tune != Tuning::All {
            return invalid("start = \"random\" needs tune = \"all\"");
        }
        if self.has_steps() && self.stages.iter().any(|stage| stage.steps.is_none()) {
            return invalid("either every stage gives steps, or none does");
        }
        Ok(())
    }
}

fn check_stage(stage: &RecipeStage) -> Checked {
    within("share", stage.share, 0.001..=1000.0)?;
    within("rounds", stage.rounds, 1..=1000)?;
    within("steps", stage.steps.unwrap_or(stage.rounds), stage.rounds..=1_000_000)?;
    within("passes", stage.passes, 0.1..=1000.0)?;
    within("the number of mixes", stage.mixes.len(), 1..=16)?;
    stage.mixes.iter().try_for_each(check_mix)
}

fn check_mix(mix: &Mix) -> Checked {
    within("min_strength", mix.min_strength, 0.0..=100.0)?;
    within("max_strength", mix.max_strength.unwrap_or(100.0), mix.min_strength..=100.0)?;
    within("learning_rate", mix.learning_rate, 1e-7..=1.0)?;
    within("blend", mix.blend, 0.01..=1.0)?;
    within("most_repeats", mix.most_repeats.unwrap_or(1.0), 1.0..=1000.0)?;
    within("the number of objectives", mix.objectives.len(), 1..=16)?;
    mix.objectives.iter().try_for_each(check_objective)
}

fn check_objective(objective: &Objective) -> Checked {
    within("weight", objective.weight, 0.001..=1000.0)?;
    match objective.method {
        Method::BackTranslation { keep, length_tolerance } => {
            within("keep", keep, 0.01..=1.0)?;
            check_tolerance(length_tolerance)
        }
        Method::RoundTrip { length_tolerance } => check_tolerance(length_tolerance),
        Method::SelfTraining { prior, beam } => {
            within("prior", prior, 0.0..=10.0)?;
            within("beam", beam, 1..=MAX_BEAM)
        }
        Method::Supervised {} | Method::Denoising {} | Method::Mass {} | Method::MaskedLanguageModel {} => Ok(()),
    }
}

fn check_tolerance(tolerance: Option<f32>) -> Checked {
    tolerance.map_or(Ok(()), |tolerance| within("length_tolerance", tolerance, 1.01..=100.0))
}

fn within<T: PartialOrd + Display>(field: &str, value: T, range: RangeInclusive<T>) -> Checked {
    if range.contains(&value) {
        return Ok(());
    }
    invalid(&format!("{field} is {value}, and must be from {} to {}", range.start(), range.end()))
}

fn invalid(cause: &str) -> Checked {
    Err(RecipeError::Invalid(cause.into()))
}
