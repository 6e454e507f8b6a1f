//! Adapts a model to a domain: detect the scenario, select, make examples, train, and judge the result.

mod checkpoint;
mod clock;
mod contrast;
mod corpus;
mod course;
mod device_steps;
mod direction;
mod drill;
mod evaluation;
mod everyday;
mod examples;
mod excerpts;
mod filter;
mod gate;
mod learners;
mod lesson;
mod memory;
mod ngram;
mod noise;
mod optimizer;
mod plan;
mod probe;
mod progress;
mod recipe;
mod recipe_limits;
mod report;
mod sample;
mod scenario;
mod schedule;
mod selection;
mod showing;
mod stages;
mod task;
mod texts;
mod trainer;

use std::sync::Arc;

use anyhow::{Context, Result};

pub use self::{
    checkpoint::CheckpointFiles,
    excerpts::Excerpts,
    memory::memory_needed,
    plan::Plan,
    progress::{Monitor, Progress, Stage},
    recipe::{Method, Recipe, RecipeError, Start, Trains},
    report::{GoalReport, ReferenceScores, Report, Scores, Sentences},
    scenario::{Coverage, Scenario},
    task::{AdaptError, CorpusFile, Goal, Role, Task},
    trainer::Trainer,
};
use self::{
    clock::Clock,
    corpus::Barred,
    direction::Direction,
    evaluation::Evaluation,
    learners::Learners,
    lesson::Lesson,
    selection::Selector,
    stages::{Stages, Tally},
    texts::Reader,
};
use crate::{
    model::Adapter,
    text::{Lang, Pair},
    translate::{Priority, Translator},
};

pub struct Outcome {
    pub adapter: Arc<Adapter>,
    pub plan: Plan,
    pub report: Report,
    pub excerpts: Excerpts,
    pub selected: Vec<Selected>,
    /// For each goal that was left out, why.
    pub unfit: Vec<String>,
}

/// The pseudo in-domain text that selection found for a goal.
#[derive(Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
pub struct Selected {
    pub domain: String,
    pub pair: Pair,
    pub lang: Lang,
    /// Best first.
    pub sentences: Vec<String>,
}

/// Blocks until the task is done. The work runs on threads that yield to translation.
pub fn run(task: Task, monitor: &dyn Monitor) -> Result<Outcome, AdaptError> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(task.threads)
        .thread_name(|index| format!("adapt-{index}"))
        .start_handler(|_| Priority::Background.apply_to_this_thread())
        .build()
        .context("cannot start the job's threads")?;
    Ok(pool.install(|| {
        let (clock, translator) = (&Clock::start(&task, monitor)?, &Translator::background(task.threads)?);
        Run { task: &task, translator, clock, barred: Barred::read(&task)? }.adapt()
    })?)
}

struct Run<'a> {
    task: &'a Task,
    translator: &'a Translator,
    clock: &'a Clock<'a>,
    barred: Barred,
}

impl<'a> Run<'a> {
    fn adapt(&self) -> Result<Outcome> {
        let mut learners = Learners::new(self.task, self.translator)?;
        let (mut lessons, unfit) = self.lessons(&learners)?;
        self.clock.expect(|seconds| schedule::before_training(&lessons, seconds))?;
        let selected = lessons.iter_mut().filter_map(|lesson| self.select(lesson, &learners).transpose());
        let selected = selected.collect::<Result<_>>()?;
        let tally = self.train(&lessons, &mut learners)?;
        let nothing =
            || AdaptError::Unfit("none of the sentences gave an example to train on; upload more text".into());
        let ((adapter, losses), mut excerpts) = (learners.finish().ok_or_else(nothing)?, Excerpts::default());
        let goals = lessons.iter().map(|lesson| self.judge(lesson, &adapter, &tally, &mut excerpts));
        let (goals, loss_curve) = (goals.collect::<Result<_>>()?, report::loss_curve(&losses));
        let report = Report { goals, loss_curve, seconds: self.clock.finish() };
        Ok(Outcome { adapter, plan: self.clock.plan(), report, excerpts, selected, unfit })
    }

    /// The goals that can be learnt, of which there is at least one, and why the others cannot.
    fn lessons(&self, learners: &Learners) -> Result<(Vec<Lesson<'a>>, Vec<String>)> {
        let (mut lessons, mut unfit) = (vec![], vec![]);
        for goal in &self.task.goals {
            let reader = Reader { goal, seed: self.task.seed, barred: &self.barred, clock: self.clock };
            match Lesson::new(goal, &reader, learners).map_err(AdaptError::from) {
                Ok(lesson) => lessons.push(lesson),
                Err(AdaptError::Unfit(reason)) => unfit.push(reason),
                Err(error) => return Err(error.into()),
            }
        }
        if lessons.is_empty() { Err(AdaptError::Unfit(unfit.join("; ")).into()) } else { Ok((lessons, unfit)) }
    }

    fn select(&self, lesson: &mut Lesson, learners: &Learners) -> Result<Option<Selected>> {
        let Some(reversed) = lesson.selects_for() else { return Ok(None) };
        let (view, (direction, _)) = (lesson.view(reversed), learners.directions(lesson.goal, reversed));
        let sentences =
            Selector { task: self.task, view, direction: &direction, barred: &self.barred }.run(self.clock)?;
        let lang = view.pair().target;
        if reversed { &mut lesson.texts.source } else { &mut lesson.texts.target }.selected.clone_from(&sentences);
        Ok(Some(Selected { domain: lesson.goal.domain.clone(), pair: lesson.goal.pair, lang, sentences }))
    }

    fn train(&self, lessons: &[Lesson], learners: &mut Learners) -> Result<Tally> {
        let recipe = &self.task.recipe;
        let mut all: Vec<_> =
            recipe.stages.iter().map(|stage| (stage, course::classes(stage, lessons, learners))).collect();
        all.retain(|(_, classes)| !classes.is_empty());
        if !all.iter().flat_map(|(_, classes)| classes).any(|class| class.learner == 0) {
            let Goal { domain, pair, .. } = lessons[0].goal;
            Err(AdaptError::Unfit(format!(
                "the recipe can use none of {domain}'s text; upload text in {}",
                pair.target
            )))?;
        }
        self.clock.expect(|seconds| schedule::from_training(&all, lessons, recipe, seconds))?;
        let mut stages = Stages { task: self.task, learners, clock: self.clock, tally: Tally::new(), rounds: 0 };
        all.iter().enumerate().try_for_each(|(number, (stage, classes))| stages.run(number, stage, classes))?;
        Ok(stages.tally)
    }

    fn judge(&self, lesson: &Lesson, new: &Arc<Adapter>, tally: &Tally, excerpts: &mut Excerpts) -> Result<GoalReport> {
        let (Goal { domain, pair, .. }, texts) = (lesson.goal, &lesson.texts);
        let plain = Direction::new(self.translator, &self.task.model, *pair);
        let evaluation = Evaluation::run(lesson, &plain, new, self.translator, self.clock)?;
        excerpts.add(lesson, &evaluation);
        let trained_on = tally.get(&(domain.clone(), *pair)).copied().unwrap_or_default();
        Ok(GoalReport {
            domain: domain.clone(),
            pair: *pair,
            scenario: texts.coverage.scenario(),
            back_translator_strength: lesson.probe.strength,
            sentences: Sentences { selected: texts.source.selected.len() + texts.target.selected.len(), ..trained_on },
            before: evaluation.plain.scores(),
            active: evaluation.active.as_ref().map(|showing| showing.scores()),
            after: evaluation.new.scores(),
            verdict: gate::judge(&evaluation, lesson),
        })
    }
}
