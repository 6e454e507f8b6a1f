//! Makes a round's training examples out of text.

use std::{ops::Range, sync::Arc};

use anyhow::Result;
use rayon::prelude::*;

use super::{
    clock::Clock,
    contrast::Contrast,
    course::{Course, Unit},
    direction::Direction,
    filter::{self, Graders},
    noise::Noise,
    recipe::{Method, Text},
    steering::{Original, Prior, Steering},
};
use crate::{
    decode::Guide,
    model::{Example, Token},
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
    pub back_translations: Vec<Source>,
}

/// A source-language sentence.
#[derive(Clone)]
pub struct Source {
    text: String,
    /// The sentence that it was back-translated from.
    original: Option<String>,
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
        let (view, text) = (self.course.view, unit.objective.text);
        let targets = view.target.of(text);
        match unit.objective.method {
            Method::BackTranslation { keep, length_tolerance } => {
                self.back_translate(Ring { items: targets, start }, text, keep, length_tolerance)
            }
            Method::SelfTraining { pull, beam, .. } => self.self_translate(unit, pull, beam, start),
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
            let source = |((text, _), target)| Source { text, original: Some(target) };
            self.back_translations.extend(graded.into_iter().zip(targets).map(source));
        }
        Ok(stock)
    }

    fn self_translate(&self, unit: &Unit, pull: f32, beam: usize, start: &mut usize) -> Result<Stock> {
        let sources = self.sources(unit.objective.text);
        let mut ring = Ring { items: &sources, start };
        let (prior, mut teacher) = (self.prior(unit, &ring)?, self.forward.clone());
        teacher.options.beam = beam;
        let guide = |source: &Source| -> Result<Arc<dyn Guide>> {
            let tokens = source.original.as_deref().map(|it| self.forward.target_tokens(it)).transpose()?.flatten();
            Ok(Arc::new(Steering { prior: prior.clone(), original: tokens.map(|tokens| Original { tokens, pull }) }))
        };
        let targets = self.clock.map(sources.len(), |range| {
            let sources = ring.get(range);
            teacher.translate_guided(&texts(&sources), &sources.iter().map(guide).collect::<Result<Vec<_>>>()?)
        })?;
        self.translations(texts(&ring.take(targets.len())).iter().zip(&targets).map(Into::into))
    }

    /// A domain with no source text of its own has what selection found, and the back-translations.
    fn sources(&self, text: Text) -> Vec<Source> {
        let real = |all: &[String]| all.iter().map(|text| Source { text: text.clone(), original: None }).collect();
        let source = self.course.view.source;
        match text == Text::Domain && source.training.is_empty() {
            true => interleave(real(&source.selected), &self.back_translations),
            false => real(source.of(text)),
        }
    }

    /// Without a general pool, the model's own translations show what is not particular to the domain.
    fn prior(&self, unit: &Unit, sources: &Ring<Source>) -> Result<Option<Prior>> {
        let Some(weight) = self.course.prior_weight(unit) else { return Ok(None) };
        let (target, forward) = (self.course.view.target, &self.forward);
        let general = match self.course.prior_needs_translations(unit) {
            true => &self.clock.map(sources.items.len(), |range| forward.translate(&texts(&sources.get(range))))?,
            false => &target.general,
        };
        let contrast = Contrast::fit(4, &forward.options.model, [target.of(Text::Domain), general], |it| {
            forward.target_tokens(it)
        })?;
        Ok(Some(Prior { contrast: Arc::new(contrast), weight }))
    }

    fn noisy(&self, noise: Noise, mut ring: Ring<String>) -> Result<Stock> {
        let forward = &self.forward;
        let tokens = |sentence: String| forward.target_tokens(&sentence).transpose();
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

fn texts(sources: &[Source]) -> Vec<String> {
    sources.iter().map(|source| source.text.clone()).collect()
}

fn interleave(a: Vec<Source>, b: &[Source]) -> Vec<Source> {
    (0..a.len().max(b.len())).flat_map(|index| [a.get(index), b.get(index)]).flatten().cloned().collect()
}
