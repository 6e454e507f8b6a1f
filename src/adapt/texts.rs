//! Reads a goal's corpora into bounded, seeded samples.

use std::collections::HashSet;

use anyhow::Result;

use super::{
    Coverage, Goal, Role,
    clock::Clock,
    corpus::{Barred, lines},
    everyday,
    recipe::{Mix, Text},
    sample::Reservoir,
};
use crate::text::{Lang, Pair};

/// More than a job can translate in hours.
const MOST_TRAINING: usize = 300_000;
const MOST_GENERAL: usize = 40_000;
const MOST_HELD_OUT: usize = 400;
const MOST_REFERENCES: usize = 3_000;
const MOST_GENERAL_REFERENCES: usize = 200;
/// A smaller pool says too little about general text.
pub const FEWEST_GENERAL: usize = 1_000;
/// Memories have a few units that lack a side. They must not choose a mix that is meant for monolingual text.
const TRANSLATIONS_TO_A_STRAY: usize = 10;
/// Samples for judging ignore the job's seed, so that versions are judged on the same sentences.
const JUDGING_SEED: u64 = 0;

/// A sentence in the pair's source language, and its translation.
pub type Bitext = [String; 2];

/// Lists are in random order unless they say otherwise.
pub struct Texts {
    pub source: Side,
    pub target: Side,
    pub parallel: Parallel,
    pub coverage: Coverage,
}

/// One language's text, that of parallel corpora included.
pub struct Side {
    pub training: Vec<String>,
    /// How many of `training` have a true translation. They come last.
    translated: usize,
    pub held_out: Vec<String>,
    pub general: Vec<String>,
    /// The lines of the pool that `general` is a sample of.
    pub pool_size: usize,
    /// What selection found in the pool, best first.
    pub selected: Vec<String>,
    built_in: Vec<String>,
}

pub struct Parallel {
    pub training: Vec<Bitext>,
    pub held_out: Vec<Bitext>,
    pub general: Vec<Bitext>,
    pub general_held_out: Vec<Bitext>,
}

pub struct Reader<'a> {
    pub goal: &'a Goal,
    pub seed: u64,
    pub barred: &'a Barred,
    pub clock: &'a Clock<'a>,
}

impl Reader<'_> {
    pub fn read(&self) -> Result<Texts> {
        let (Pair { source, target }, corpora) = (self.goal.pair, &self.goal.corpora);
        let has =
            |lang, inside| corpora.iter().any(|it| it.role == Role::Train && it.has(lang) && it.in_domain == inside);
        let coverage = Coverage::of(self.goal.pair, has);
        let [training, held_out] = self.translations(true, [MOST_TRAINING, MOST_REFERENCES])?;
        let [general, general_held_out] = self.translations(false, [MOST_GENERAL, MOST_GENERAL_REFERENCES])?;
        let parallel = Parallel { training, held_out, general, general_held_out };
        let translated = |side: usize| parallel.training.iter().map(|it| it[side].as_str()).collect();
        let (source, target) = (self.side(source, translated(0))?, self.side(target, translated(1))?);
        Ok(Texts { source, target, parallel, coverage })
    }

    fn side(&self, lang: Lang, translated: HashSet<&str>) -> Result<Side> {
        let ([mut training, held_out], _) = self.sentences(lang, true, [MOST_TRAINING, MOST_HELD_OUT])?;
        training.sort_by_cached_key(|sentence| translated.contains(sentence.as_str()));
        let translated = training.iter().filter(|sentence| translated.contains(sentence.as_str())).count();
        let ([general, _], pool_size) = self.sentences(lang, false, [MOST_GENERAL, 0])?;
        let built_in = if general.len() < FEWEST_GENERAL { everyday::for_training(lang) } else { vec![] };
        Ok(Side { training, translated, held_out, general, pool_size, selected: vec![], built_in })
    }

    /// Those to train on, those to judge on, and the number of lines.
    fn sentences(&self, lang: Lang, in_domain: bool, most: [usize; 2]) -> Result<([Vec<String>; 2], usize)> {
        let (mut training, mut judging, mut count) =
            (Reservoir::new(most[0], self.seed), Reservoir::new(most[1], JUDGING_SEED), 0);
        for line in lines(self.goal, lang, in_domain) {
            self.clock.check()?;
            let line = line?;
            let sentence = line.in_lang(lang).unwrap_or_default();
            if training.would_keep(sentence) && self.barred.allows(&line) {
                training.offer(sentence, || sentence.to_owned());
            } else if judging.would_keep(sentence) && line.is_for_judging() && line.is_usable() {
                judging.offer(sentence, || sentence.to_owned());
            }
            count += 1;
        }
        Ok(([training.finish(), judging.finish()], count))
    }

    /// Those to train on, and those to judge on.
    fn translations(&self, in_domain: bool, most: [usize; 2]) -> Result<[Vec<Bitext>; 2]> {
        let Pair { source, target } = self.goal.pair;
        let files = self.goal.corpora.iter().filter(|it| it.in_domain == in_domain && it.has(source) && it.has(target));
        let (mut training, mut judging) = (Reservoir::new(most[0], self.seed), Reservoir::new(most[1], JUDGING_SEED));
        for line in files.flat_map(|file| file.lines()) {
            self.clock.check()?;
            let line = line?;
            let translation = || [source, target].map(|lang| line.in_lang(lang).unwrap_or_default().to_owned());
            if self.barred.allows(&line) {
                training.offer(&line.text, translation);
            } else if line.is_for_judging() {
                judging.offer(&line.text, translation);
            }
        }
        Ok([training.finish(), judging.finish()])
    }
}

impl Texts {
    pub fn most_held_out(&self) -> usize {
        self.source.held_out.len().max(self.target.held_out.len())
    }
}

impl Side {
    pub fn of(&self, text: Text) -> &[String] {
        match text {
            Text::Domain if self.training.is_empty() => &self.selected,
            Text::Domain => &self.training,
            Text::Everyday if !self.built_in.is_empty() => &self.built_in,
            Text::General | Text::Everyday => &self.general,
        }
    }

    /// The domain's sentences that have no true translation, unless they are mere strays among those that have.
    pub fn untranslated(&self) -> &[String] {
        let all = self.of(Text::Domain);
        let untranslated = &all[..all.len() - self.translated];
        if untranslated.len() * TRANSLATIONS_TO_A_STRAY < self.translated { &[] } else { untranslated }
    }

    /// Where the mix has a sentence's true translation, a made one would only dilute it.
    pub fn to_translate(&self, text: Text, mix: &Mix) -> &[String] {
        let has_true_ones = text == Text::Domain && mix.trains_on_the_domains_translations();
        if has_true_ones { self.untranslated() } else { self.of(text) }
    }
}

impl Parallel {
    pub fn of(&self, text: Text) -> &[Bitext] {
        if text == Text::Domain { &self.training } else { &self.general }
    }
}
