//! Runs a recipe's stages: in each round, makes examples and trains on them.

use std::collections::HashMap;

use anyhow::Result;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::{
    Task,
    clock::Clock,
    course::{Class, Course},
    drill::Drill,
    examples::{Maker, Stock},
    learners::{Learners, Practice},
    recipe::RecipeStage,
    report::Sentences,
};
use crate::text::Pair;

/// What training got, by domain and pair.
pub type Tally = HashMap<(String, Pair), Sentences>;

pub struct Stages<'a, 'b> {
    pub task: &'a Task,
    pub learners: &'a mut Learners<'b>,
    pub clock: &'a Clock<'a>,
    pub tally: Tally,
    /// The rounds so far. Each has a stream of random numbers of its own.
    pub rounds: u64,
}

impl Stages<'_, '_> {
    pub fn run(&mut self, number: usize, stage: &RecipeStage, classes: &[Class]) -> Result<()> {
        let units = |class: &Class| class.courses.iter().map(|course| vec![0; course.units.len()]).collect();
        let mut places: Vec<Vec<Vec<usize>>> = classes.iter().map(units).collect();
        for _ in 0..stage.rounds {
            for (class, places) in classes.iter().zip(&mut places) {
                let drill = self.drill(class, places)?;
                let one_pass = drill.steps_in_a_pass();
                let practice = Practice {
                    learner: class.learner,
                    goals: class.courses.iter().map(domain_and_pair).collect(),
                    drill,
                    most_steps: stage.steps.filter(|_| one_pass > 0.0).unwrap_or(stage.steps_for(one_pass)),
                    learning_rate: class.least(|mix| mix.learning_rate),
                    blend: class.least(|mix| mix.blend),
                    stage: number,
                };
                self.learners.train(practice, self.clock)?;
            }
        }
        Ok(())
    }

    /// `places` has each unit's place in its text.
    fn drill(&mut self, class: &Class, places: &mut [Vec<usize>]) -> Result<Drill> {
        self.rounds += 1;
        let mut rng = ChaCha8Rng::seed_from_u64(self.task.seed);
        rng.set_stream(self.rounds);
        let mut drill = Drill::new(self.task.recipe.batch_tokens, rng);
        for (course, places) in class.courses.iter().zip(places) {
            let (forward, back) = self.learners.directions(course.view.goal, course.view.reversed);
            let mut maker = Maker { course, forward, back, clock: self.clock, back_translations: vec![] };
            let made = course.units.iter().zip(places).map(|(unit, place)| maker.make(unit, place));
            let stocks = made.collect::<Result<Vec<_>>>()?;
            self.count(course, &stocks);
            drill.add(course, stocks);
        }
        Ok(drill)
    }

    fn count(&mut self, course: &Course, stocks: &[Stock]) {
        let sentences = self.tally.entry(domain_and_pair(course)).or_default();
        course.units.iter().zip(stocks).for_each(|(unit, stock)| sentences.add(unit.objective, stock.len()));
    }
}

fn domain_and_pair(course: &Course) -> (String, Pair) {
    (course.view.goal.domain.clone(), course.view.pair())
}
