//! The weights that a job trains: the model's, and those of back-translators that are other models.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use safetensors::SafeTensors;

use super::{Goal, Task, clock::Clock, direction::Direction, drill::Drill, recipe::Start, trainer::Trainer};
use crate::{
    model::{Adapter, Model, Parameters},
    text::Pair,
    translate::Translator,
};

const SAVING_PERIOD: Duration = Duration::from_secs(4);
/// Weights that are slow to save are saved less often, so that it takes no more than one part in this many of the time.
const SAVING_PARTS: u32 = 15;

pub struct Learners<'a> {
    task: &'a Task,
    translator: &'a Translator,
    /// The task's own model first.
    all: Vec<Learner>,
    /// When the steps since the last saving are to be saved, if there are any.
    saving_due: Option<Instant>,
    saving_period: Duration,
}

struct Learner {
    model: Arc<Model>,
    /// Its weights before the job.
    start: Option<Arc<Adapter>>,
    /// Its weights as of the last round.
    weights: Option<Arc<Adapter>>,
    trained_for: HashSet<(String, Pair)>,
    trainer: Option<Trainer>,
    /// The number of the stage that it last trained in.
    stage: Option<usize>,
    /// One for each step of all finished rounds. After a restart, the trainer may have taken more steps or fewer.
    losses: Vec<f32>,
}

/// A round's training.
pub struct Practice {
    pub learner: usize,
    /// Domains and pairs.
    pub goals: Vec<(String, Pair)>,
    pub drill: Drill,
    pub most_steps: usize,
    pub learning_rate: f32,
    pub blend: f32,
    /// The number of its stage.
    pub stage: usize,
}

impl<'a> Learners<'a> {
    pub fn new(task: &'a Task, translator: &'a Translator) -> Result<Self> {
        let mut own = Learner::new(&task.model, task.start.clone());
        if task.recipe.start == Start::Random {
            let random = Parameters::random(&task.model, &mut ChaCha8Rng::seed_from_u64(task.seed))?;
            own = Learner::new(&task.model, Some(Arc::new(Adapter::from_parameters(&task.model, &random)?)));
            own.trained_for.extend(task.goals.iter().map(|goal| (goal.domain.clone(), goal.pair.reversed())));
        }
        let (mut all, others) = (vec![own], || task.goals.iter().filter_map(|goal| goal.back_translator.as_ref()));
        for (model, version) in others() {
            if !all.iter().any(|learner| learner.model.hash() == model.hash()) {
                // Shared among domains, it can go on from none of their versions.
                let is_shared = others().filter(|(other, _)| other.hash() == model.hash()).count() > 1;
                all.push(Learner::new(model, version.clone().filter(|_| !is_shared)));
            }
        }
        Ok(Self { task, translator, all, saving_due: None, saving_period: SAVING_PERIOD })
    }

    pub fn index_of(&self, goal: &Goal, reversed: bool) -> usize {
        let model = goal.back_translator.as_ref().filter(|_| reversed).map_or(&self.task.model, |(model, _)| model);
        self.all.iter().position(|learner| learner.model.hash() == model.hash()).expect("every model has a learner")
    }

    /// The direction to train and its back-translator, as they are now. `reversed` needs the goal to have one.
    pub fn directions(&self, goal: &Goal, reversed: bool) -> (Direction<'a>, Option<Direction<'a>>) {
        let (own, other, pair) = (&self.all[0], &self.all[self.index_of(goal, true)], goal.pair.reversed());
        let forward = Direction::new(self.translator, &own.model, goal.pair).with(own.weights.as_ref());
        let back = goal.back_translator.as_ref().map(|(model, version)| {
            let weights =
                if other.trained_for.contains(&(goal.domain.clone(), pair)) { &other.weights } else { version };
            Direction::new(self.translator, model, pair).with(weights.as_ref())
        });
        match back {
            Some(back) if reversed => (back, Some(forward)),
            back => (forward, back),
        }
    }

    pub fn train(&mut self, mut practice: Practice, clock: &Clock) -> Result<()> {
        let losses = self.take_steps(&mut practice, clock);
        // A server that stops loses no step, and neither does a long stretch of other work.
        let is_worth_saving = |due: Instant| due < Instant::now() + self.saving_period * 3 / 4;
        if self.saving_due.is_some_and(|due| clock.check().is_err() || is_worth_saving(due)) {
            self.save(clock)?;
        }
        let (losses, learner) = (losses?, &mut self.all[practice.learner]);
        if let Some(trainer) = learner.trainer.as_mut().filter(|_| !losses.is_empty()) {
            let (result, model) = (trainer.result()?, &learner.model);
            let first = (practice.blend < 1.0).then(|| first_parameters(self.task, model, learner.start.as_deref()));
            let blended = first.transpose()?.map(|first| first.moved_towards(result, practice.blend));
            learner.weights = Some(Arc::new(Adapter::from_parameters(model, blended.as_ref().unwrap_or(result))?));
            learner.trained_for.extend(practice.goals);
            learner.stage = Some(practice.stage);
            learner.losses.extend(&losses);
        }
        Ok(())
    }

    /// The weights of the task's own model, if they were trained, and the loss of each of its steps.
    pub fn finish(mut self) -> Option<(Arc<Adapter>, Vec<f32>)> {
        let own = self.all.swap_remove(0);
        own.weights.zip(Some(own.losses).filter(|losses| !losses.is_empty()))
    }

    fn take_steps(&mut self, practice: &mut Practice, clock: &Clock) -> Result<Vec<f32>> {
        let (mut piece, mut losses) = (clock.begin(practice.most_steps)?, vec![]);
        if practice.most_steps > 0 && self.all[practice.learner].trainer.is_none() {
            self.all[practice.learner].trainer = Some(self.trainer(practice.learner, clock)?);
        }
        while let Some(loss) = piece.next_block(|step| self.reach(step.end, practice, clock))? {
            losses.push(loss);
            clock.note_losses(&[self.all[practice.learner].losses.as_slice(), &losses].concat());
        }
        self.reach(losses.len(), practice, clock)?;
        Ok(losses)
    }

    /// Takes those of the round's first `count` steps that the trainer lacks, and returns the loss of the last.
    fn reach(&mut self, count: usize, practice: &mut Practice, clock: &Clock) -> Result<f32> {
        let mut loss = 0.0;
        loop {
            if self.saving_due.is_some_and(|due| due <= Instant::now()) && self.lacks(count, practice) {
                self.save(clock)?;
            }
            let is_lacking = self.lacks(count, practice);
            let Learner { model, weights, trainer, stage, losses, .. } = &mut self.all[practice.learner];
            let Some(trainer) = trainer.as_mut().filter(|_| is_lacking) else { return Ok(loss) };
            clock.check()?;
            let index = trainer.steps() - losses.len();
            let begins_stage = index == 0 && stage.is_some_and(|last| last != practice.stage);
            if let Some(weights) = weights.as_ref().filter(|_| begins_stage) {
                trainer.begin_stage(weights.parameters()?)?;
            }
            loss = trainer.step(&practice.drill.batch(index, model)?, practice.learning_rate)?;
            self.saving_due.get_or_insert_with(|| Instant::now() + self.saving_period);
        }
    }

    fn lacks(&self, count: usize, practice: &Practice) -> bool {
        let learner = &self.all[practice.learner];
        learner.trainer.as_ref().is_some_and(|trainer| trainer.steps() < learner.losses.len() + count)
    }

    fn trainer(&self, index: usize, clock: &Clock) -> Result<Trainer> {
        let Learner { model, start, .. } = &self.all[index];
        let parameters = first_parameters(self.task, model, start.as_deref())?;
        let model = start.as_ref().map_or(model, |start| start.applied_to(model));
        let mut trainer = Trainer::new(model, parameters, self.task.recipe.batch_tokens)?;
        if let Some(saved) = clock.checkpoint().weights() {
            trainer.restore(&SafeTensors::deserialize(&saved)?, &index.to_string())?;
        }
        Ok(trainer)
    }

    fn save(&mut self, clock: &Clock) -> Result<()> {
        let start = Instant::now();
        let trainers = self.all.iter_mut().enumerate().filter_map(|(index, it)| Some((index, it.trainer.as_mut()?)));
        let states = trainers.map(|(index, it)| it.state(&index.to_string())).collect::<Result<Vec<_>>>()?;
        clock.checkpoint().save_weights(states.concat())?;
        (self.saving_due, self.saving_period) = (None, SAVING_PERIOD.max(start.elapsed() * SAVING_PARTS));
        Ok(())
    }
}

impl Learner {
    fn new(model: &Arc<Model>, weights: Option<Arc<Adapter>>) -> Self {
        Self {
            model: model.clone(),
            start: weights.clone(),
            weights,
            trained_for: HashSet::new(),
            trainer: None,
            stage: None,
            losses: vec![],
        }
    }
}

fn first_parameters(task: &Task, model: &Arc<Model>, start: Option<&Adapter>) -> Result<Parameters> {
    Parameters::to_train(model, start, task.recipe.tune, task.recipe.rank, &mut ChaCha8Rng::seed_from_u64(task.seed))
}
