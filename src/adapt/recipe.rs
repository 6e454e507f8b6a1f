//! Recipes: how a job trains, as data.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Scenario;
use crate::model::Tuning;

/// The first is the default.
const BUILT_IN: [&str; 3] = [
    include_str!("../../models/recipes/auto.toml"),
    include_str!("../../models/recipes/sun.toml"),
    include_str!("../../models/recipes/s4.toml"),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub name: String,
    #[serde(default)]
    pub tune: Tuning,
    #[serde(default)]
    pub start: Start,
    /// The rank of low-rank changes.
    #[serde(default = "count::<16>")]
    pub rank: usize,
    /// Target tokens in a training step.
    #[serde(default = "count::<512>")]
    pub batch_tokens: usize,
    #[serde(default)]
    pub selection: SelectionRule,
    #[serde(rename = "stage")]
    pub stages: Vec<RecipeStage>,
}

/// The weights that training begins with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    #[default]
    Model,
    /// The model gives only its shape and its tokenizer.
    Random,
}

/// How pseudo in-domain text is chosen from the general pool.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SelectionRule {
    pub by: Ranking,
    pub most: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ranking {
    CrossEntropyDifference,
    CrossEntropy,
    /// The baseline that the others must beat.
    Random,
}

/// A stretch of training. It is skipped where none of its mixes applies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecipeStage {
    #[serde(default)]
    pub trains: Trains,
    /// Its share of the budget, relative to the other stages'.
    #[serde(default = "number::<1>")]
    pub share: f32,
    /// Training steps, in place of the budget.
    pub steps: Option<usize>,
    /// How often the examples are made anew, with the weights as they then are.
    #[serde(default = "count::<1>")]
    pub rounds: usize,
    /// How often a round goes through its examples, when the budget allows it.
    #[serde(default = "number::<1>")]
    pub passes: f32,
    /// Each domain and pair takes the first whose conditions it meets, and that it has text for.
    #[serde(rename = "mix")]
    pub mixes: Vec<Mix>,
}

/// The directions that a stage trains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trains {
    #[default]
    Model,
    BackTranslator,
    Both,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Mix {
    /// A condition: how good the back-translator must be, where 1 is as good as the model.
    #[serde(default)]
    pub min_strength: f32,
    /// A condition: the strength must be under this.
    pub max_strength: Option<f32>,
    /// A condition, unless it is empty.
    #[serde(default)]
    pub scenarios: Vec<Scenario>,
    /// A condition: the domain's own sentences in the source language, those of parallel text included.
    #[serde(default)]
    pub min_source_sentences: usize,
    /// A condition: the same in the target language.
    pub max_target_sentences: Option<usize>,
    pub learning_rate: f32,
    /// How far the result goes from the weights before the job towards the trained ones.
    #[serde(default = "number::<1>")]
    pub blend: f32,
    /// Lowers the weight of an objective with few examples, so that they are seen at most this many times in a pass.
    pub most_repeats: Option<f32>,
    /// Those for which there is no text are left out.
    pub objectives: Vec<Objective>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Objective {
    #[serde(flatten)]
    pub method: Method,
    #[serde(default)]
    pub text: Text,
    /// Its share of the examples, relative to the other objectives'.
    #[serde(default = "number::<1>")]
    pub weight: f32,
    /// Whether its mix applies only if there is text for it.
    #[serde(default)]
    pub required: bool,
}

/// The text that an objective works on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Text {
    /// The domain's, or in a language of which it has none, what selection found.
    #[default]
    Domain,
    /// That of the domain `general`.
    General,
    /// The same, or in English if that has next to none, the sentences that are built in.
    Everyday,
}

/// Where examples come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Method {
    /// Writes target-language text from its translation into the source language.
    BackTranslation {
        /// The share of sentences to keep: those that the model finds most likely.
        #[serde(default = "number::<1>")]
        keep: f32,
        /// The factor by which a sentence's length ratio may differ from the usual one.
        length_tolerance: Option<f32>,
    },
    /// Writes the model's own translations of source-language text, from their translation by the back-translator.
    RoundTrip {
        /// The factor by which a sentence's length ratio may differ from the usual one.
        length_tolerance: Option<f32>,
    },
    /// Writes the model's own translations of source-language text, steered towards the domain's wording.
    SelfTraining {
        /// The weight of the domain prior.
        #[serde(default)]
        prior: f32,
        #[serde(default = "count::<1>")]
        beam: usize,
    },
    /// Writes the translations in parallel text.
    Supervised {},
    /// Restores target-language text in which words were dropped, blanked and shuffled.
    Denoising {},
    /// Writes the masked half of a target-language sentence.
    Mass {},
    /// Has the encoder name the masked tokens of target-language text.
    MaskedLanguageModel {},
}

#[derive(Debug, thiserror::Error)]
pub enum RecipeError {
    #[error("there is no recipe named {0:?}; use \"auto\", \"sun\" or \"s4\", or send a recipe")]
    Unknown(String),
    #[error("the recipe is not valid: {0}")]
    Invalid(String),
}

fn count<const N: usize>() -> usize {
    N
}

fn number<const N: u8>() -> f32 {
    N.into()
}

impl Default for Recipe {
    fn default() -> Self {
        Self::built_in().next().expect("there is a default recipe")
    }
}

impl Default for SelectionRule {
    /// That of Sun et al. 2020.
    fn default() -> Self {
        Self { by: Ranking::CrossEntropyDifference, most: 20_000 }
    }
}

impl Recipe {
    pub fn named(name: &str) -> Result<Self, RecipeError> {
        Self::built_in().find(|recipe| recipe.name == name).ok_or_else(|| RecipeError::Unknown(name.into()))
    }

    pub fn from_toml(text: &str) -> Result<Self, RecipeError> {
        let recipe: Self = toml::from_str(text).map_err(|error| RecipeError::Invalid(error.message().into()))?;
        recipe.validate().map(|()| recipe)
    }

    /// Whether it gives steps in place of the budget.
    pub(super) fn has_steps(&self) -> bool {
        self.stages.iter().any(|stage| stage.steps.is_some())
    }

    fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.into_iter().map(|text| Self::from_toml(text).expect("the built-in recipes are valid"))
    }
}

impl RecipeStage {
    /// The steps of a round that has the time, given those of one pass. Little text gets more passes.
    pub(super) fn steps_for(&self, one_pass: f32) -> usize {
        const ENOUGH_STEPS: f32 = 100.0;
        const MOST_PASSES: f32 = 10.0;
        (one_pass * self.passes).max((ENOUGH_STEPS / self.rounds as f32).min(one_pass * MOST_PASSES)).ceil() as usize
    }
}

impl Mix {
    pub(super) fn trains_on_the_domains_translations(&self) -> bool {
        self.objectives.iter().any(|it| it.method == Method::Supervised {} && it.text == Text::Domain)
    }
}

impl Method {
    /// The share of its sentences that become examples.
    pub(super) fn yields(self) -> f32 {
        if let Self::BackTranslation { keep, .. } = self { keep } else { 1.0 }
    }
}
