//! Jobs' plans, selection and failures, on the tiny model.

mod recipes;
mod resuming;

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use parlance::{
    adapt::{
        self, AdaptError, CheckpointFiles, CorpusFile, Coverage, Goal, Monitor, Outcome, Progress, Recipe, Role,
        Scenario, Stage, Task,
    },
    model::{Model, Precision},
    text::is_held_out,
    translate::{Options, Translator},
};
use tempfile::TempDir;

const BEES: &str = include_str!("../../../examples/beekeeping.en.txt");

#[derive(Default)]
struct Watcher {
    seen: Mutex<Vec<Progress>>,
    cancel_at: Option<Stage>,
}

impl Monitor for Watcher {
    fn progress(&self, progress: Progress) {
        self.seen.lock().push(progress);
    }

    fn is_cancelled(&self) -> bool {
        self.seen.lock().iter().any(|progress| Some(progress.stage) == self.cancel_at)
    }
}

struct Setup {
    model: Arc<Model>,
    folder: TempDir,
    corpora: Vec<CorpusFile>,
    tasks: AtomicUsize,
}

impl Setup {
    fn new() -> Self {
        let model = Model::load(&"tests/fixtures/t5:de-en,en-de".parse().unwrap(), Precision::Int8).unwrap();
        Self { model, folder: tempfile::tempdir().unwrap(), corpora: vec![], tasks: AtomicUsize::new(0) }
    }

    /// `lang` is a pair for parallel text.
    fn with(mut self, lang: &str, in_domain: bool, text: &str) -> Self {
        let path = self.folder.path().join(self.corpora.len().to_string());
        fs::write(&path, text).unwrap();
        let mut langs = lang.rsplit('-').map(|lang| lang.parse().unwrap());
        let (lang, source_lang) = (langs.next().unwrap(), langs.next());
        self.corpora.push(CorpusFile { path, lang, source_lang, role: Role::Train, in_domain });
        self
    }

    fn task(&self) -> Task {
        let (model, corpora, pair) = (self.model.clone(), self.corpora.clone(), "de-en".parse().unwrap());
        let goal =
            Goal { domain: "bees".into(), pair, corpora, back_translator: Some((model.clone(), None)), active: None };
        let number = self.tasks.fetch_add(1, Ordering::Relaxed);
        let [journal, weights, new_weights] =
            ["a", "b", "c"].map(|name| self.folder.path().join(format!("{name}{number}")));
        Task {
            model,
            goals: vec![goal],
            start: None,
            recipe: with_steps(Recipe::default(), 12),
            checkpoint: CheckpointFiles { journal, weights, new_weights },
            budget: Duration::from_secs(600),
            plan: None,
            seed: 1,
            threads: 2,
        }
    }
}

fn with_steps(mut recipe: Recipe, steps: usize) -> Recipe {
    recipe.stages.iter_mut().for_each(|stage| stage.steps = Some(steps));
    recipe
}

fn weights(outcome: &Outcome) -> Vec<u8> {
    outcome.adapter.to_bytes().unwrap()
}

fn translate(model: &Arc<Model>, outcome: Option<&Outcome>, text: &str) -> String {
    let options =
        Options { adapter: outcome.map(|it| it.adapter.clone()), ..Options::new(model.clone(), model.pairs()[0]) };
    Translator::start(1).unwrap().translate_blocking(vec![text.into()], &options, None).unwrap().remove(0)
}

fn run(task: Task) -> Outcome {
    adapt::run(task, &Watcher::default()).unwrap()
}

#[test]
fn every_coverage_has_the_scenario_of_the_paper() {
    use Scenario::*;
    // Rows: in-domain text in neither, the source, the target, both. Columns: the same for general text.
    let expected = [[None, None, None, OO], [I, I, IO, IOO], [I, IO, I, IOO], [II, IIO, IIO, IIOO]];
    for (inside, row) in expected.into_iter().enumerate() {
        for (outside, scenario) in row.into_iter().enumerate() {
            let [source_in, target_in, source_out, target_out] =
                [inside & 1, inside & 2, outside & 1, outside & 2].map(|bit| bit > 0);
            assert_eq!(Coverage { source_in, target_in, source_out, target_out }.scenario(), scenario);
        }
    }
}

#[test]
fn a_job_is_repeated_exactly_by_its_seed_and_plan() {
    let setup = Setup::new().with("en", true, BEES);
    let (in_steps, timed) =
        (|| setup.task(), || Task { recipe: Recipe::default(), budget: Duration::ZERO, ..setup.task() });
    for (task, steps) in [(&in_steps as &dyn Fn() -> Task, 12), (&timed, 1)] {
        let first = run(task());
        assert_eq!(first.plan.0.iter().rfind(|item| item.stage == Stage::Training).unwrap().count, steps);
        let again = |seed| run(Task { plan: Some(first.plan.clone()), seed, budget: Duration::MAX, ..task() });
        assert!(weights(&again(1)) == weights(&first));
        assert!(weights(&again(2)) != weights(&first));
    }
}

#[test]
fn training_lowers_the_loss_and_progress_only_grows() {
    let (setup, watcher) = (Setup::new().with("en", true, BEES), Watcher::default());
    let recipe = with_steps(Recipe::default(), 60);
    let curve = adapt::run(Task { recipe, ..setup.task() }, &watcher).unwrap().report.loss_curve;
    assert!(curve[50..].iter().sum::<f32>() < 0.9 * curve[..10].iter().sum::<f32>(), "{curve:?}");
    let seen = watcher.seen.lock();
    assert!(seen.is_sorted_by_key(|progress| progress.fraction));
    let training = seen.iter().find(|progress| progress.stage == Stage::Training).unwrap();
    assert!(training.loss_curve.is_empty(), "a stage is announced before its first work");
    assert_eq!(seen.last().map(|last| (last.stage, last.fraction)), Some((Stage::Evaluating, 1.0)));
}

#[test]
fn held_out_sentences_are_judged_on_and_never_trained_on() {
    let kept: Vec<_> = BEES.lines().filter(|line| !is_held_out(line)).collect();
    let with = run(Setup::new().with("en", true, BEES).task());
    let without = run(Setup::new().with("en", true, &kept.join("\n")).task());
    assert!(weights(&with) == weights(&without));
    assert!(with.report.goals[0].after.target_round_trip.is_some());
    let verdict = &without.report.goals[0].verdict;
    assert!(!verdict.passed && verdict.reason.contains("too little"), "{verdict:?}");
}

#[test]
fn selection_finds_the_domain_in_the_general_pool() {
    let (known, hidden) = BEES.split_at(BEES.find("The beekeeper talks to").unwrap());
    let setup = Setup::new().with("de", true, known);
    // The other language is whatever the tiny model makes of the domain's sentences.
    let hidden = translate(&setup.model, None, hidden);
    let other: Vec<_> = (0..400).map(|index| format!("pq {} xz; jv? kw!", index * 7 % 1000)).collect();
    let setup = setup.with("en", false, &format!("{hidden}{}", other.join("\n")));
    let count = hidden.lines().count();
    let found = |by: &str| {
        let mut task = setup.task();
        task.recipe.selection = toml::from_str(&format!("by = {by:?}\nmost = {count}")).unwrap();
        let outcome = run(task);
        assert_eq!(outcome.report.goals[0].scenario, Scenario::IO);
        assert_eq!(outcome.report.goals[0].sentences.selected, outcome.selected[0].sentences.len());
        outcome.selected[0].sentences.iter().filter(|sentence| hidden.contains(*sentence)).count()
    };
    assert!(found("cross_entropy_difference") >= count * 7 / 10);
    assert!(found("cross_entropy") >= count * 7 / 10);
    assert!(found("random") < count / 2);
}

#[test]
fn source_text_alone_is_trained_on_even_if_selection_finds_nothing() {
    let report = run(Setup::new().with("de", true, BEES).with("en", false, "PQ XZ").task()).report.goals.remove(0);
    let (sentences, is_strong) = (report.sentences, report.back_translator_strength >= 1.0);
    assert_eq!(sentences.selected, 0);
    assert_eq!((sentences.back_translated > 0, sentences.self_translated > 0), (is_strong, !is_strong));
}

#[test]
fn earlier_versions_do_not_change_the_back_translators_strength() {
    let setup = Setup::new().with("en", true, BEES);
    let first = run(Task { recipe: with_steps(Recipe::default(), 40), ..setup.task() });
    let (continued, mut adapted_back) = (Task { start: Some(first.adapter.clone()), ..setup.task() }, setup.task());
    adapted_back.goals[0].back_translator = Some((setup.model.clone(), Some(first.adapter.clone())));
    let strength = |outcome: &Outcome| outcome.report.goals[0].back_translator_strength;
    assert!(strength(&first) > 0.0);
    assert_eq!([continued, adapted_back].map(|task| strength(&run(task))), [strength(&first); 2]);
}

#[test]
fn the_gate_blocks_a_version_that_a_wild_rate_has_ruined() {
    let (setup, mut recipe) = (Setup::new().with("en", true, BEES), with_steps(Recipe::default(), 30));
    recipe.stages.iter_mut().flat_map(|stage| &mut stage.mixes).for_each(|mix| mix.learning_rate = 0.5);
    let verdict = run(Task { recipe, ..setup.task() }).report.goals.remove(0).verdict;
    assert!(!verdict.passed && !verdict.reason.contains("too little"), "{verdict:?}");
}

#[test]
fn a_job_stops_when_cancelled_and_says_what_it_lacks() {
    let setup = Setup::new().with("en", true, BEES);
    let watcher = Watcher { cancel_at: Some(Stage::Training), ..Watcher::default() };
    assert!(matches!(adapt::run(setup.task(), &watcher), Err(AdaptError::Cancelled)));
    let mut task = setup.task();
    task.goals[0].back_translator = None;
    assert!(matches!(adapt::run(task, &Watcher::default()), Err(AdaptError::Unfit(why)) if why.contains("en-de")));
}

#[test]
fn a_goal_that_cannot_be_learnt_does_not_stop_the_others() {
    let setup = Setup::new().with("en", true, BEES);
    let (mut task, mut other) = (setup.task(), setup.task().goals.remove(0));
    (other.domain, other.corpora) = ("empty".into(), vec![]);
    task.goals.insert(0, other);
    let outcome = run(task);
    assert!(matches!(&outcome.report.goals[..], [only] if only.domain == "bees"));
    assert!(matches!(&outcome.unfit[..], [reason] if reason.contains("empty")));
}

#[test]
fn a_test_corpus_takes_its_sentences_out_of_training() {
    let (test, rest) = BEES.split_at(BEES.find("The beekeeper talks to").unwrap());
    let trained_on = |text| {
        let mut setup = Setup::new().with("en", true, test).with("en", true, text);
        setup.corpora[0].role = Role::Test;
        weights(&run(setup.task()))
    };
    assert!(trained_on(BEES) == trained_on(rest));
}
