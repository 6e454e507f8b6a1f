//! What one contender made of the held-out text, and its scores.

use std::collections::HashSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Scores, direction::Direction, report::ReferenceScores};
use crate::text::metrics::sentence_chrf;

/// Translations, and what each should be if that is known.
#[derive(Default, Serialize, Deserialize)]
pub struct Attempts {
    pub sources: Vec<String>,
    pub translations: Vec<String>,
    references: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Showing {
    /// Of the domain's parallel text.
    pub referenced: Attempts,
    /// From back-translations of target sentences.
    pub target_trips: Attempts,
    /// From its own translations of source sentences, by the back-translator.
    pub source_trips: Attempts,
    /// Of the domain's source sentences, which have no references.
    pub direct: Attempts,
    /// Of general parallel text.
    pub general: Attempts,
}

impl Attempts {
    pub fn of(direction: &Direction, sources: &[String], references: &[String]) -> Result<Self> {
        Ok(Self { translations: direction.translate(sources)?, sources: sources.into(), references: references.into() })
    }

    pub fn chrf_of_each(&self) -> impl Iterator<Item = f64> {
        self.translations.iter().zip(&self.references).map(|(made, reference)| sentence_chrf(made, reference))
    }

    fn append(&mut self, more: Self) {
        self.sources.extend(more.sources);
        self.translations.extend(more.translations);
        self.references.extend(more.references);
    }

    fn pairs(&self) -> impl Iterator<Item = [&String; 2]> {
        self.sources.iter().zip(&self.translations).map(Into::into)
    }

    fn scores(&self) -> Option<ReferenceScores> {
        let Self { translations, references, .. } = self;
        (!references.is_empty()).then(|| ReferenceScores::of(translations, references))
    }
}

impl Showing {
    pub fn append(&mut self, more: Self) {
        self.referenced.append(more.referenced);
        self.target_trips.append(more.target_trips);
        self.source_trips.append(more.source_trips);
        self.direct.append(more.direct);
        self.general.append(more.general);
    }

    /// Its translations of the domain's text. Real source sentences are preferred to back-translations, unless few.
    pub fn of_the_domain(&self) -> &Attempts {
        const ENOUGH: usize = 100;
        let is_few = self.direct.sources.len() < ENOUGH.min(self.target_trips.sources.len());
        if is_few { &self.target_trips } else { &self.direct }
    }

    pub fn scores(&self) -> Scores {
        let real: Vec<_> = self.direct.pairs().chain(self.general.pairs()).collect();
        let all: Vec<_> = real.iter().copied().chain(self.target_trips.pairs()).collect();
        let measured = if real.is_empty() { &all } else { &real };
        let [sources, translations] =
            [0, 1].map(|side| measured.iter().map(|it| it[side].chars().count()).sum::<usize>());
        let faults = all.iter().filter(|[source, translation]| is_faulty(source, translation)).count();
        Scores {
            domain: self.referenced.scores(),
            general: self.general.scores(),
            target_round_trip: self.target_trips.scores().map(|scores| scores.chrf),
            source_round_trip: self.source_trips.scores().map(|scores| scores.chrf),
            length_ratio: translations as f32 / sources.max(1) as f32,
            faults: faults as f32 / all.len().max(1) as f32,
        }
    }
}

fn is_faulty(source: &str, translation: &str) -> bool {
    let loses_a_number =
        source.split(|it: char| !it.is_ascii_digit()).any(|digits| digits.len() > 1 && !translation.contains(digits));
    loses_a_number || repeats(translation) > repeats(source) + 2
}

/// How many of a text's runs of three words it has had before.
fn repeats(text: &str) -> usize {
    let (words, mut seen) = (text.split_whitespace().collect::<Vec<_>>(), HashSet::new());
    words.windows(3).filter(|run| !seen.insert(*run)).count()
}
