//! What a job found. A report holds none of the user's text; its excerpts do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Scenario,
    recipe::{Method, Objective, Text},
};
use crate::text::{
    Pair,
    metrics::{bleu, chrf},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub goals: Vec<GoalReport>,
    /// The training loss, as means of up to 100 equal stretches of steps.
    pub loss_curve: Vec<f32>,
    pub seconds: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GoalReport {
    pub domain: String,
    pub pair: Pair,
    pub scenario: Scenario,
    /// How good the back-translator was, where 1 is as good as the model.
    pub back_translator_strength: f32,
    pub sentences: Sentences,
    /// The plain model's.
    pub before: Scores,
    /// Those of the version that was active when the job started.
    pub active: Option<Scores>,
    pub after: Scores,
    pub verdict: Verdict,
}

/// The sentences that training got, over all rounds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Sentences {
    /// Pseudo in-domain sentences found in the general pool. The counts below include those that were used.
    pub selected: usize,
    pub back_translated: usize,
    pub self_translated: usize,
    pub parallel: usize,
    /// For denoising, MASS and masked language modelling.
    pub noised: usize,
    /// Out-of-domain ones, for any objective. The others are the domain's.
    pub general: usize,
}

/// Scores on held-out text. One is null where there is no text for it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Scores {
    /// On the domain's parallel text.
    pub domain: Option<ReferenceScores>,
    /// On the parallel text in `general`, or else on the everyday sentences that are built in.
    pub general: Option<ReferenceScores>,
    /// chrF of target-language sentences after a trip to the source language and back: how like the domain it writes.
    pub target_round_trip: Option<f32>,
    /// chrF of source-language sentences after a trip to the target language and back: how much meaning it keeps.
    pub source_round_trip: Option<f32>,
    /// The length of its translations over that of their sources.
    pub length_ratio: f32,
    /// The share of translations that lose a number or repeat themselves.
    pub faults: f32,
}

/// As sacreBLEU computes them with its default settings.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReferenceScores {
    pub bleu: f32,
    pub chrf: f32,
    pub sentences: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// Whether the version is better than both the plain model and the active version.
    pub passed: bool,
    pub reason: String,
}

impl ReferenceScores {
    pub fn of<T: AsRef<str>>(translations: &[T], references: &[T]) -> Self {
        let (bleu, chrf) = (bleu(translations, references) as f32, chrf(translations, references) as f32);
        Self { bleu, chrf, sentences: references.len() }
    }
}

impl Sentences {
    pub(super) fn add(&mut self, objective: Objective, count: usize) {
        *match objective.method {
            _ if objective.text != Text::Domain => &mut self.general,
            Method::BackTranslation { .. } | Method::RoundTrip { .. } => &mut self.back_translated,
            Method::SelfTraining { .. } => &mut self.self_translated,
            Method::Supervised {} => &mut self.parallel,
            Method::Denoising {} | Method::Mass {} | Method::MaskedLanguageModel {} => &mut self.noised,
        } += count;
    }
}

pub(super) fn loss_curve(losses: &[f32]) -> Vec<f32> {
    losses
        .chunks(losses.len().div_ceil(100).max(1))
        .map(|stretch| stretch.iter().sum::<f32>() / stretch.len() as f32)
        .collect()
}
