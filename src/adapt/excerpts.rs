//! The part of a report that quotes the user's text: the sentences that changed most, and the terms learned.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Goal, evaluation::Evaluation, lesson::Lesson, showing::Attempts};
use crate::text::{Pair, metrics::sentence_chrf};

const SAMPLES: usize = 10;
const TERMS: usize = 30;
/// Shorter words are seldom terms.
const SHORTEST_TERM: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Excerpts {
    pub samples: Vec<Sample>,
    pub terms: Vec<LearnedTerm>,
}

/// A held-out sentence whose translation changed much.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    pub domain: String,
    pub pair: Pair,
    pub source: String,
    pub before: String,
    pub after: String,
}

/// A word that the version writes, and that the plain model seldom did. The domain's text has it, if any is in that language.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LearnedTerm {
    pub domain: String,
    pub pair: Pair,
    pub term: String,
    /// The word that the plain model mostly had in its place, if there is one.
    pub instead_of: Option<String>,
    /// The held-out sentences that gained it.
    pub sentences: usize,
}

impl Excerpts {
    pub(super) fn add(&mut self, lesson: &Lesson, evaluation: &Evaluation) {
        let attempts = [evaluation.plain.of_the_domain(), evaluation.new.of_the_domain()];
        self.samples.extend(samples(lesson.goal, attempts));
        self.terms.extend(terms(lesson, attempts));
    }
}

fn samples(Goal { domain, pair, .. }: &Goal, [before, after]: [&Attempts; 2]) -> impl Iterator<Item = Sample> {
    let mut changed: Vec<_> = (0..before.sources.len())
        .filter(|&index| before.translations[index] != after.translations[index])
        .map(|index| (sentence_chrf(&after.translations[index], &before.translations[index]), index))
        .collect();
    changed.sort_by(|a, b| a.0.total_cmp(&b.0));
    changed.into_iter().take(SAMPLES).map(|(_, index)| Sample {
        domain: domain.clone(),
        pair: *pair,
        source: before.sources[index].clone(),
        before: before.translations[index].clone(),
        after: after.translations[index].clone(),
    })
}

/// How a word's use differs between the plain model and the version, in sentences.
#[derive(Default)]
struct Use<'a> {
    before: usize,
    gained: usize,
    lost: usize,
    /// The words that went from the sentences that gained it.
    rivals: BTreeMap<&'a str, usize>,
}

fn terms(lesson: &Lesson, [before, after]: [&Attempts; 2]) -> Vec<LearnedTerm> {
    let mut uses = BTreeMap::<&str, Use>::new();
    for (before, after) in before.translations.iter().zip(&after.translations) {
        let [before, after] = [before, after].map(|sentence| BTreeSet::from_iter(words(sentence)));
        before.iter().for_each(|word| uses.entry(word).or_default().before += 1);
        before.difference(&after).for_each(|word| uses.entry(word).or_default().lost += 1);
        for word in after.difference(&before) {
            let own = uses.entry(word).or_default();
            own.gained += 1;
            before.difference(&after).for_each(|rival| *own.rivals.entry(rival).or_default() += 1);
        }
    }
    let learned = uses.iter().filter(|(_, it)| it.gained > it.before.max(1)).map(|(&a, b)| (a, b)).collect();
    let mut learned = found_in(&lesson.texts.target.training, learned);
    learned.sort_by_key(|&(term, own)| (std::cmp::Reverse(own.gained), term));
    let term = |(term, own): (&str, &Use)| {
        let is_replaced =
            |&(rival, &count): &(&&str, &usize)| 2 * count > own.gained && 2 * uses[rival].lost > uses[rival].before;
        let instead_of =
            own.rivals.iter().filter(is_replaced).max_by_key(|&(_, count)| count).map(|(rival, _)| rival.to_string());
        let Goal { domain, pair, .. } = lesson.goal;
        LearnedTerm { domain: domain.clone(), pair: *pair, term: term.into(), instead_of, sentences: own.gained }
    };
    learned.into_iter().take(TERMS).map(term).collect()
}

/// Leaves out words that the version has made up, if there is text to tell them by.
fn found_in<'a, T>(text: &[String], mut terms: BTreeMap<&'a str, T>) -> Vec<(&'a str, T)> {
    if text.is_empty() {
        return terms.into_iter().collect();
    }
    text.iter().flat_map(|sentence| words(sentence)).filter_map(|word| terms.remove_entry(word)).collect()
}

fn words(sentence: &str) -> impl Iterator<Item = &str> {
    let all = sentence.split(|it: char| !it.is_alphabetic() && it != '-');
    all.filter(|word| word.chars().count() >= SHORTEST_TERM)
}
