//! Versions and domains, described for people.

use super::output::{local_time, table, word};
use crate::{
    adapt::{GoalReport, Scores},
    service::{Domain, Version, listed},
};

const SAMPLES: usize = 3;
const TERMS: usize = 12;

type Measure = (&'static str, fn(&Scores) -> Option<f32>);

const MEASURES: [Measure; 6] = [
    ("BLEU on the domain's translations", |scores| Some(scores.domain?.bleu)),
    ("chrF on the domain's translations", |scores| Some(scores.domain?.chrf)),
    ("Round trips of target text, chrF", |scores| scores.target_round_trip),
    ("Round trips of source text, chrF", |scores| scores.source_round_trip),
    ("BLEU on general text", |scores| Some(scores.general?.bleu)),
    ("chrF on general text", |scores| Some(scores.general?.chrf)),
];

pub fn of(version: &Version) -> String {
    let Version { id, lineage, report, .. } = version;
    let (made, seconds) = (local_time(version.created_at), report.scores.seconds);
    let (model, recipe) = (&lineage.model.name, &lineage.recipe.name);
    let goals: String = report.scores.goals.iter().map(|goal| of_goal(version, goal)).collect();
    format!("Version {id} of {model}, made {made} in {seconds:.0} s with the recipe {recipe}\n{goals}")
}

fn of_goal(version: &Version, goal: &GoalReport) -> String {
    let GoalReport { domain, pair, scenario, verdict, .. } = goal;
    let heading = format!("\n{domain}, {pair}, scenario {}\n", word(scenario));
    let gate = format!("The gate {} it. {}\n", gate(goal), verdict.reason);
    let standing = match version.is_active_for(goal) {
        true => "It is active.\n".to_owned(),
        false => format!("It is not active. To use it: parlance versions activate {}\n", version.id),
    };
    [heading, gate, standing, scores(goal), terms(version, goal), samples(version, goal)].concat()
}

fn scores(goal: &GoalReport) -> String {
    let row = |(name, measure): &Measure| Some(comparison(name, measure(&goal.before)?, measure(&goal.after)?));
    let rows: Vec<_> = MEASURES.iter().filter_map(row).collect();
    if rows.is_empty() { String::new() } else { format!("\n{}", comparisons(rows)) }
}

pub fn comparison(measure: &str, plain: f32, version: f32) -> [String; 4] {
    [measure.to_owned(), format!("{plain:5.1}"), format!("{version:7.1}"), format!("{:+6.1}", version - plain)]
}

pub fn comparisons(rows: impl IntoIterator<Item = [String; 4]>) -> String {
    table(["", "Plain", "Version", "Change"], rows)
}

fn terms(version: &Version, goal: &GoalReport) -> String {
    let own = version.report.excerpts.terms.iter().filter(|it| it.domain == goal.domain && it.pair == goal.pair);
    let terms = listed(own.take(TERMS).map(|it| match &it.instead_of {
        Some(before) => format!("{} (was {before})", it.term),
        None => it.term.clone(),
    }));
    if terms.is_empty() { terms } else { format!("\nTerms learned: {terms}\n") }
}

fn samples(version: &Version, goal: &GoalReport) -> String {
    let own = version.report.excerpts.samples.iter().filter(|it| it.domain == goal.domain && it.pair == goal.pair);
    let lines =
        own.map(|it| format!("\n  Source   {}\n  Plain    {}\n  Version  {}\n", it.source, it.before, it.after));
    let samples: String = lines.take(SAMPLES).collect();
    if samples.is_empty() { samples } else { format!("\nThe sentences that changed most:\n{samples}") }
}

pub fn gate(goal: &GoalReport) -> &'static str {
    if goal.verdict.passed { "passed" } else { "blocked" }
}

pub fn what_answers(domain: &Domain) -> String {
    let rows = domain.pairs.iter().map(|status| {
        let unnamed = if status.needs_wider_key { "a version that this key cannot see" } else { "the plain model" };
        let pinned = if status.pinned { "pinned" } else { "" };
        [status.pair.to_string(), status.active_version.as_deref().unwrap_or(unnamed).into(), pinned.into()]
    });
    table(["Pair", "Answered by", ""], rows)
}

pub fn advice(domain: &Domain) -> String {
    domain.pairs.iter().filter_map(|it| Some(format!("\nNext, for {}: {}\n", it.pair, it.advice.as_ref()?))).collect()
}
