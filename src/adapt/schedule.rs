//! Divides a budget among the pieces of a job's work, in the order in which the job does them.

use super::{
    Method, Recipe, Stage,
    course::{Class, Course, Unit},
    lesson::Lesson,
    plan::Estimate,
    recipe::RecipeStage,
};
use crate::model::Tuning;

/// What a pass of training on a sentence costs, in translations of it.
const LOW_RANK_COST: f32 = 2.0;
const WHOLE_COST: f32 = 10.0;
/// The same for scoring it, and for merely reading it.
const SCORING_COST: f32 = 0.7;
const READING_COST: f32 = 0.01;
/// The share of the budget that the gate may use, and that describing the domain for selection or the prior may.
const SIDE_SHARE: f32 = 0.08;
/// The share that ranking the pool may use.
const RANKING_SHARE: f32 = 0.3;
const SECONDS_TO_RANK: f32 = 1e-5;
/// Enough translated sentences to fit a language model to.
const MOST_FOR_CONTRAST: usize = 4_000;

/// The work of selection, followed by all the rest as one piece, since that depends on what selection finds.
pub fn before_training(lessons: &[Lesson], seconds: f32) -> Vec<Estimate> {
    let share = seconds / lessons.len() as f32;
    let mut pieces = vec![];
    for lesson in lessons {
        if let Some(reversed) = lesson.selects_for() {
            let (view, ranked) = (lesson.view(reversed), lesson.view(reversed).target.pool_size as f32);
            let described = view.source.training.len().min(MOST_FOR_CONTRAST);
            pieces.push(affordable(Stage::Selecting, described, view.probe.forward_seconds, share));
            let expected = ranked.min(share * RANKING_SHARE / SECONDS_TO_RANK);
            pieces.push(Estimate::new(Stage::Selecting, expected, SECONDS_TO_RANK).hungry_if(expected < ranked));
        }
    }
    pieces.push(Estimate::new(Stage::Training, 1.0, if seconds.is_finite() { seconds / 2.0 } else { 0.0 }));
    pieces
}

/// All work from the first stage on. Time that a stage has no text for goes to the later ones.
pub fn from_training(
    stages: &[(&RecipeStage, Vec<Class>)],
    lessons: &[Lesson],
    recipe: &Recipe,
    seconds: f32,
) -> Vec<Estimate> {
    let judging: Vec<_> = lessons.iter().flat_map(|lesson| judging(lesson, seconds / lessons.len() as f32)).collect();
    // A stage that only some goals take gets only their part of the time.
    let share_of = |stage: &RecipeStage, classes: &[Class]| stage.share * classes.iter().map(Class::share).sum::<f32>();
    let (mut pieces, mut shares) =
        (vec![], stages.iter().map(|(stage, classes)| share_of(stage, classes)).sum::<f32>());
    for (stage, classes) in stages {
        let left = (seconds - total(&judging) - total(&pieces)).max(0.0);
        let seconds_a_goal = left * stage.share / shares / stage.rounds as f32;
        for round in 0..stage.rounds {
            let steps = stage.steps.map(|steps| steps * (round + 1) / stage.rounds - steps * round / stage.rounds);
            for class in classes {
                pieces.extend(Round { recipe, stage, class, steps, seconds_a_goal }.pieces());
            }
        }
        shares -= share_of(stage, classes);
    }
    [pieces, judging].concat()
}

/// Translating the held-out text that has references, and then that which has none.
fn judging(lesson: &Lesson, seconds: f32) -> [Estimate; 2] {
    let (forward, back) = (lesson.probe.forward_seconds, lesson.probe.back_seconds);
    let (texts, contenders) = (&lesson.texts, if lesson.goal.active.is_some() { 3.0 } else { 2.0 });
    [
        affordable(Stage::Evaluating, texts.parallel.held_out.len(), contenders * forward, 2.0 * seconds),
        affordable(Stage::Evaluating, texts.most_held_out(), back + contenders * (2.0 * forward + back), seconds),
    ]
}

fn affordable(stage: Stage, wanted: usize, seconds_each: f32, budget: f32) -> Estimate {
    Estimate::new(stage, (wanted as f32).min(budget * SIDE_SHARE / seconds_each), seconds_each)
}

fn total(pieces: &[Estimate]) -> f32 {
    pieces.iter().map(|piece| piece.seconds).sum()
}

/// One round of a stage, for one set of weights.
struct Round<'a> {
    recipe: &'a Recipe,
    stage: &'a RecipeStage,
    class: &'a Class<'a>,
    steps: Option<usize>,
    seconds_a_goal: f32,
}

impl Round<'_> {
    fn pieces(&self) -> Vec<Estimate> {
        let (mut pieces, mut tokens, mut one_pass) = (vec![], 0.0, 0.0);
        for course in &self.class.courses {
            let (scale, is_short_of_time) = self.scale(course);
            for unit in &course.units {
                if course.prior_needs_translations(unit) {
                    let (wanted, each) = (unit.supply.min(MOST_FOR_CONTRAST), course.view.probe.forward_seconds);
                    pieces.push(affordable(Stage::SelfTranslating, wanted, each, self.seconds_a_goal * course.share));
                }
                let (stage, seconds_each) = making(course, unit);
                // Reading is so quick that, given a share of the time, it would upset the objectives' weights.
                let is_hungry = is_short_of_time && stage != Stage::Reading;
                pieces.push(Estimate::new(stage, sentences(unit, scale), seconds_each).hungry_if(is_hungry));
                let examples = sentences(unit, scale) * unit.objective.method.yields();
                tokens += examples * course.view.probe.target_tokens;
                one_pass += examples * self.training_seconds(course);
            }
        }
        let seconds_a_step = one_pass / tokens.max(1e-6) * self.recipe.batch_tokens as f32;
        let left = self.seconds_a_goal * self.class.share() - total(&pieces);
        pieces.push(match self.steps {
            Some(steps) => Estimate { most: steps, ..Estimate::new(Stage::Training, steps as f32, seconds_a_step) },
            None => {
                let steps = self.stage.steps_for(tokens / self.recipe.batch_tokens as f32) as f32;
                let expected = steps.min(left / seconds_a_step.max(1e-6)).max(1.0);
                let is_hungry = expected < steps || pieces.iter().any(|piece| piece.is_hungry);
                Estimate { most: usize::MAX, is_hungry, ..Estimate::new(Stage::Training, expected, seconds_a_step) }
            }
        });
        pieces
    }

    /// The examples to make for each unit of weight, and whether the budget limits them. New sentences teach more than
    /// a second pass, so it plans for one.
    fn scale(&self, course: &Course) -> (f32, bool) {
        let lasts = |unit: &Unit| unit.supply as f32 * unit.objective.method.yields() / unit.objective.weight;
        let most = course.units.iter().filter(|unit| unit.leads).map(lasts).fold(0.0, f32::max);
        if let Some(steps) = self.steps {
            let tokens = (steps * self.recipe.batch_tokens) as f32 * course.share / self.class.share();
            return (most.min(tokens / course.view.probe.target_tokens / course.weight() / self.stage.passes), false);
        }
        let seconds = |scale: f32| -> f32 {
            let each =
                |unit: &Unit| making(course, unit).1 + unit.objective.method.yields() * self.training_seconds(course);
            course.units.iter().map(|unit| sentences(unit, scale) * each(unit)).sum()
        };
        let fitting = (0..200)
            .map(|cut| most * 0.95f32.powi(cut))
            .find(|&scale| seconds(scale) <= self.seconds_a_goal * course.share);
        (fitting.unwrap_or(0.0).max(most * 1e-5), fitting != Some(most))
    }

    fn training_seconds(&self, course: &Course) -> f32 {
        course.view.probe.forward_seconds * if self.recipe.tune == Tuning::All { WHOLE_COST } else { LOW_RANK_COST }
    }
}

fn sentences(unit: &Unit, scale: f32) -> f32 {
    (scale * unit.objective.weight / unit.objective.method.yields()).min(unit.supply as f32)
}

/// The stage in which a unit's examples are made, and the seconds for one sentence.
fn making(course: &Course, unit: &Unit) -> (Stage, f32) {
    let (forward, back) = (course.view.probe.forward_seconds, course.view.probe.back_seconds);
    match unit.objective.method {
        Method::BackTranslation { keep: 1.0, .. } => (Stage::BackTranslating, back),
        Method::BackTranslation { .. } => (Stage::BackTranslating, back + SCORING_COST * forward),
        Method::RoundTrip { .. } => (Stage::BackTranslating, forward + back),
        Method::SelfTraining { beam, .. } => (Stage::SelfTranslating, forward * (1 + beam) as f32 / 2.0),
        Method::Supervised {} | Method::Denoising {} | Method::Mass {} | Method::MaskedLanguageModel {} => {
            (Stage::Reading, forward * READING_COST)
        }
    }
}
