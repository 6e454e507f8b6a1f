//! What a stage of a recipe comes to, for the text that there is.

use super::{
    learners::Learners,
    lesson::{Lesson, View},
    recipe::{Method, Mix, Objective, RecipeStage, Text, Trains},
    texts::FEWEST_GENERAL,
};

/// The courses of a stage that train the same weights.
pub struct Class<'a> {
    pub learner: usize,
    pub courses: Vec<Course<'a>>,
}

/// A stage's mix, for one domain and direction.
pub struct Course<'a> {
    pub view: View<'a>,
    pub mix: &'a Mix,
    /// At least one.
    pub units: Vec<Unit>,
    /// Of its goal's work in the stage, which the two directions divide by their objectives' weights.
    pub share: f32,
}

/// An objective that has text.
pub struct Unit {
    pub objective: Objective,
    /// The most sentences that it can have.
    pub supply: usize,
    /// Whether its text sets the length of a pass. General text only does where there is no other.
    pub leads: bool,
}

/// Back-translators come first, so that in each round the model gets their best work.
pub fn classes<'a>(stage: &'a RecipeStage, lessons: &'a [Lesson], learners: &Learners) -> Vec<Class<'a>> {
    let courses = views(stage.trains, lessons).filter_map(|view| Course::new(stage, view));
    let (courses, mut classes): (Vec<_>, Vec<Class>) = (courses.collect(), vec![]);
    let weights: Vec<_> = courses.iter().map(|course| (course.view.goal, course.weight())).collect();
    for mut course in courses {
        let (goal, learner) = (course.view.goal, learners.index_of(course.view.goal, course.view.reversed));
        let of_goal = weights.iter().filter(|(other, _)| std::ptr::eq(*other, goal)).map(|(_, weight)| weight);
        course.share = course.weight() / of_goal.sum::<f32>();
        match classes.iter_mut().find(|class| class.learner == learner) {
            Some(class) => class.courses.push(course),
            None => classes.push(Class { learner, courses: vec![course] }),
        }
    }
    classes
}

fn views<'a>(trains: Trains, lessons: &'a [Lesson<'a>]) -> impl Iterator<Item = View<'a>> {
    let is_a_goal = |lesson: &Lesson| {
        lessons.iter().any(|it| it.goal.domain == lesson.goal.domain && it.goal.pair == lesson.goal.pair.reversed())
    };
    let back = lessons.iter().filter(move |lesson| match trains {
        Trains::Model => false,
        // It is trained only to translate this text.
        Trains::BackTranslator => {
            lesson.goal.back_translator.is_some() && !lesson.texts.target.untranslated().is_empty()
        }
        Trains::Both => lesson.goal.back_translator.is_some() && !is_a_goal(lesson),
    });
    let forward = lessons.iter().filter(move |_| trains != Trains::BackTranslator);
    back.map(|lesson| lesson.view(true)).chain(forward.map(|lesson| lesson.view(false)))
}

impl Class<'_> {
    /// Courses that train together take the most careful of their settings.
    pub fn least(&self, setting: impl Fn(&Mix) -> f32) -> f32 {
        self.courses.iter().map(|course| setting(course.mix)).fold(f32::INFINITY, f32::min)
    }

    pub fn share(&self) -> f32 {
        self.courses.iter().map(|course| course.share).sum()
    }
}

impl<'a> Course<'a> {
    fn new(stage: &'a RecipeStage, view: View<'a>) -> Option<Self> {
        stage.mixes.iter().filter(|mix| view.meets_conditions_of(mix)).find_map(|mix| Self::of_mix(mix, view))
    }

    fn of_mix(mix: &'a Mix, view: View<'a>) -> Option<Self> {
        let mut units: Vec<Unit> = vec![];
        for &objective in &mix.objectives {
            match supply(&view, mix, objective, &units) {
                0 if objective.required => return None,
                0 => {}
                supply => units.push(Unit { objective, supply, leads: objective.text == Text::Domain }),
            }
        }
        if !units.iter().any(|unit| unit.leads) {
            // General text alone is a stage's purpose only if its mix asks for nothing else.
            units.retain(|_| mix.objectives.iter().all(|objective| objective.text != Text::Domain));
            units.iter_mut().for_each(|unit| unit.leads = true);
        }
        (!units.is_empty()).then_some(Self { view, mix, units, share: 1.0 })
    }

    pub fn weight(&self) -> f32 {
        self.units.iter().map(|unit| unit.objective.weight).sum()
    }

    /// Whether it steers by the domain prior, and has no pool to show what is not particular to the domain.
    pub fn prior_needs_translations(&self, unit: &Unit) -> bool {
        self.prior_weight(unit).is_some() && self.view.target.general.len() < FEWEST_GENERAL
    }

    pub fn prior_weight(&self, unit: &Unit) -> Option<f32> {
        let Method::SelfTraining { prior, .. } = unit.objective.method else { return None };
        Some(prior).filter(|&weight| weight > 0.0 && !self.view.target.of(Text::Domain).is_empty())
    }
}

fn supply(view: &View, mix: &Mix, Objective { method, text, .. }: Objective, earlier: &[Unit]) -> usize {
    match method {
        Method::BackTranslation { .. } | Method::RoundTrip { .. } if view.goal.back_translator.is_none() => 0,
        // Without source text of its own, it goes on from the back-translations.
        Method::SelfTraining { .. } if text == Text::Domain && view.source.training.is_empty() => {
            let made =
                earlier.iter().filter(|it| it.leads && matches!(it.objective.method, Method::BackTranslation { .. }));
            made.map(|unit| unit.supply).fold(view.source.selected.len(), usize::max)
        }
        Method::SelfTraining { .. } | Method::RoundTrip { .. } => view.source.to_translate(text, mix).len(),
        Method::BackTranslation { .. } => view.target.to_translate(text, mix).len(),
        Method::Supervised {} => view.parallel.of(text).len(),
        Method::Denoising {} | Method::Mass {} | Method::MaskedLanguageModel {} => view.target.of(text).len(),
    }
}
