//! A task that is stopped anywhere, and run again, gives the version that it would have.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

/// Stops a task once its checkpoint has gained so many pieces of work.
struct Stopper {
    gained: AtomicUsize,
    most: usize,
}

impl Monitor for Stopper {
    fn progress(&self, _: Progress) {}

    fn advanced(&self) {
        self.gained.fetch_add(1, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.gained.load(Ordering::Relaxed) >= self.most
    }
}

/// It selects, trains two models in rounds, and goes on from a blended stage.
fn task_of(setup: &Setup) -> Task {
    let mut task = Task { recipe: with_steps(Recipe::named("sun").unwrap(), 8), ..setup.task() };
    task.recipe.selection = toml::from_str("by = 'cross_entropy'").unwrap();
    task.recipe.stages[0].mixes.iter_mut().for_each(|mix| mix.blend = 0.5);
    let other = Model::load(&"tests/fixtures/marian:en-de".parse().unwrap(), Precision::Int8).unwrap();
    task.goals[0].back_translator = Some((other, None));
    task
}

/// Runs the task in short spells, with `between` done to its files after each.
fn in_spells(mut between: impl FnMut(&CheckpointFiles, &mut ChaCha8Rng)) {
    let setup = Setup::new().with("en", true, BEES).with("de", false, BEES);
    let (whole, checkpoint, mut rng) = (run(task_of(&setup)), setup.task().checkpoint, ChaCha8Rng::seed_from_u64(1));
    for spell in 0..100 {
        let stopper = Stopper { gained: AtomicUsize::new(0), most: rng.random_range(5..12) };
        match adapt::run(Task { checkpoint: checkpoint.clone(), ..task_of(&setup) }, &stopper) {
            Err(AdaptError::Cancelled) => between(&checkpoint, &mut rng),
            result => {
                let resumed = result.unwrap();
                assert_eq!((&resumed.plan, &resumed.report.loss_curve), (&whole.plan, &whole.report.loss_curve));
                assert!(weights(&resumed) == weights(&whole));
                assert!(spell >= 3);
                return;
            }
        }
    }
    panic!("the task got no further");
}

#[test]
fn after_clean_stops() {
    in_spells(|_, _| {});
}

#[test]
fn after_crashes_that_lose_or_tear_its_last_writes() {
    let mut older = vec![];
    in_spells(|files, rng| {
        let (journal, weights) = (fs::read(&files.journal).unwrap(), fs::read(&files.weights).unwrap_or_default());
        match rng.random_range(0..4) {
            0 => fs::write(&files.journal, &journal[..journal.len() - rng.random_range(1..100)]).unwrap(),
            1 => fs::write(&files.weights, &weights[..weights.len() / 2]).unwrap(),
            2 => {
                fs::write(&files.weights, [&weights[..weights.len() / 2], &vec![0; weights.len().div_ceil(2)]].concat())
                    .unwrap()
            }
            _ => fs::write(&files.weights, &older).unwrap(),
        }
        older = weights;
    });
}
