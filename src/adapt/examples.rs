//! Makes a round's training examples out of text.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    clock::Clock,
    contrast::{Contrast, Prior},
    course::{Course, Unit},
    direction::Direction,
    filter::{self, Graders},
    noise::Noise,
    recipe::{Method, Text},
    texts::Bitext,
};
use crate::{
    decode::Guide,
    model::{Example, Token},
    translate::target_tokens,
};

/// What an objective trains on.
pub enum Stock {
    Translations(Vec<Example>),
    /// Sentences that get new noise each time they are seen.
    Noisy(Noise, Vec<Vec<Token>>),
}

pub struct Maker<'a> {
    pub course: &'a Course<'a>,
    pub forward: Direction<'a>,
    pub back: Option<Direction<'a>>,
    pub clock: &'a Clock<'a>,
    /// The domain's, from this round.
    pub back_translations: Vec<String>,
}

/// A list that goes round, so that each round starts where the last one ended.
struct Ring<'a, T> {
    items: &'a [T],
    start: &'a mut usize,
}

impl<T: Clone> Ring<'_, T> {
    fn get(&self, range: Range<usize>) -> Vec<T> {
        range.map(|index| self.items[(*self.start + index) % self.items.len()].clone()).collect()
    }

    fn take(&mut self, count: usize) -> Vec<T> {
        let taken = self.get(0..count);
        *self.start += count;
        taken
    }

    /// For items that need no costly work.
    fn take_planned(&mut self, clock: &Clock) -> Result<Vec<T>> {
        Ok(self.take(clock.count(self.items.len())?))
    }
}

impl Maker<'_> {
    /// `start` is the unit's place in its text.
    pub fn make(&mut self, unit: &Unit, start: &mut usize) -> Result<Stock> {
        let (view, mix, text) = (self.course.view, self.course.mix, unit.objective.text);
        let targets = view.target.of(text);
        match unit.objective.method {
            Method::BackTranslation { keep, length_tolerance } => self.back_translate(
                Ring { items: view.target.to_translate(text, mix), start },
                text,
                keep,
                length_tolerance,
            ),
            Method::RoundTrip { length_tolerance } => {
                self.round_trip(Ring { items: view.source.to_translate(text, mix), start }, length_tolerance)
            }
            Method::SelfTraining { beam, .. } => self.self_translate(unit, beam, start),
            Method::Supervised {} => {
                let translations = Ring { items: view.parallel.of(text), start }.take_planned(self.clock)?;
                self.translations(translations.iter().map(|[a, b]| if view.reversed { [b, a] } else { [a, b] }))
            }
            Method::Denoising {} => self.noisy(Noise::Words, Ring { items: targets, start }),
            Method::Mass {} => self.noisy(Noise::Span, Ring { items: targets, start }),
            Method::MaskedLanguageModel {} => self.noisy(Noise::Tokens, Ring { items: targets, start }),
        }
    }

    fn back_translate(
        &mut self,
        mut ring: Ring<String>,
        text: Text,
        keep: f32,
        tolerance: Option<f32>,
    ) -> Result<Stock> {
        let (back, mut graders) = (self.back.as_ref().expect("the unit has a back-translator"), Graders::default());
        let graded = self.clock.map(ring.items.len(), |range| {
            let targets = ring.get(range);
            let sources = back.translate(&targets)?;
            let losses =
                if keep < 1.0 { graders.losses(&self.forward, &sources, &targets)? } else { vec![0.0; sources.len()] };
            Ok(sources.into_iter().zip(losses).collect())
        })?;
        let targets = ring.take(graded.len());
        let stock = self.translations(filter::best(&graded, &targets, keep, tolerance))?;
        if text == Text::Domain {
            self.back_translations.extend(graded.into_iter().map(|(source, _)| source));
        }
        Ok(stock)
    }

    /// However poor the model's translation is, a better back-translator gives it a source that says the same.
    fn round_trip(&self, ring: Ring<String>, tolerance: Option<f32>) -> Result<Stock> {
        let back = self.back.as_ref().expect("the unit has a back-translator");
        let made: Vec<Bitext> = self.clock.map(ring.items.len(), |range| {
            let targets = self.forward.translate(&ring.get(range))?;
            Ok(back.translate(&targets)?.into_iter().zip(targets).map(Into::into).collect())
        })?;
        *ring.start += made.len();
        self.translations(filter::of_usual_length(made, tolerance, Bitext::each_ref).iter().map(Bitext::each_ref))
    }

    fn self_translate(&self, unit: &Unit, beam: usize, start: &mut usize) -> Result<Stock> {
        let (source, text) = (self.course.view.source, unit.objective.text);
        let is_made = text == Text::Domain && source.training.is_empty();
        let made = if is_made { interleave(&source.selected, &self.back_translations) } else { vec![] };
        let mut ring = Ring { items: if is_made { &made } else { source.to_translate(text, self.course.mix) }, start };
        let (prior, mut teacher) = (self.prior(unit, &ring)?, self.forward.clone());
        teacher.options.beam = beam;
        let targets =
            self.clock.map(ring.items.len(), |range| teacher.translate_guided(&ring.get(range), prior.as_ref()))?;
        self.translations(ring.take(targets.len()).iter().zip(&targets).map(Into::into))
    }

    /// Without a general pool, the model's own translations show what is not particular to the domain.
    fn prior(&self, unit: &Unit, sources: &Ring<String>) -> Result<Option<Arc<dyn Guide>>> {
        let Some(weight) = self.course.prior_weight(unit) else { return Ok(None) };
        let (target, options) = (self.course.view.target, &self.forward.options);
        let general = match self.course.prior_needs_translations(unit) {
            true => &self.clock.map(sources.items.len(), |range| self.forward.translate(&sources.get(range)))?,
            false => &target.general,
        };
        let tokens = |sentence: &str| target_tokens(&options.model, options.pair.target, sentence);
        let contrast = Contrast::fit(4, &options.model, [target.of(Text::Domain), general], tokens)?;
        Ok(Some(Arc::new(Prior { contrast, weight })))
    }

    fn noisy(&self, noise: Noise, mut ring: Ring<String>) -> Result<Stock> {
        let options = &self.forward.options;
        let tokens = |sentence: String| target_tokens(&options.model, options.pair.target, &sentence).transpose();
        Ok(Stock::Noisy(
            noise,
            ring.take_planned(self.clock)?.into_par_iter().filter_map(tokens).collect::<Result<_>>()?,
        ))
    }

    fn translations<'text>(&self, all: impl IntoIterator<Item = [&'text String; 2]>) -> Result<Stock> {
        let forward = &self.forward;
        let examples = Vec::from_iter(all).into_par_iter().filter_map(|[a, b]| forward.example(a, b).transpose());
        examples.collect::<Result<_>>().map(Stock::Translations)
    }
}

impl Stock {
    pub fn len(&self) -> usize {
        match self {
            Self::Translations(examples) => examples.len(),
            Self::Noisy(_, sentences) => sentences.len(),
        }
    }

    /// The target tokens that an example is expected to have.
    pub fn mean_tokens(&self) -> f32 {
        let total = match self {
            Self::Translations(examples) => examples.iter().map(|it| it.target.len() as f32).sum(),
            Self::Noisy(noise, sentences) => noise.share() * sentences.iter().map(|it| it.len() as f32).sum::<f32>(),
        };
        total / self.len() as f32
    }
}

fn interleave(a: &[String], b: &[String]) -> Vec<String> {
    (0..a.len().max(b.len())).flat_map(|index| [a.get(index), b.get(index)]).flatten().cloned().collect()
}
