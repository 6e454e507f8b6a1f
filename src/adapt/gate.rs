//! Decides whether a version is an improvement.
//!
//! Parallel text settles it. Without any, a better round trip of target sentences shows that a version writes like the
//! domain. Training on back-translations raises that score even while it teaches the model to invent, so the version
//! must then also pass checks on real sources.

use super::{
    evaluation::Evaluation,
    lesson::Lesson,
    report::Verdict,
    showing::{Attempts, Showing},
};

const FEWEST_SENTENCES: usize = 8;
/// Fewer references say less than the round trips of all held-out text.
const FEWEST_REFERENCES: usize = 30;
/// The gain must exceed this many standard errors: 95% confidence, one-sided.
const CONFIDENCE: f64 = 1.645;
const MOST_SOURCE_TRIP_LOSS: f32 = 1.5;
const MOST_GENERAL_LOSS: f64 = 3.0;
const MOST_GROWTH: f32 = 1.1;
const MOST_NEW_FAULTS: f32 = 0.04;

/// What a version is judged by.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    References,
    TargetTrips,
    SourceTrips,
}

pub fn judge(evaluation: &Evaluation, lesson: &Lesson) -> Verdict {
    let result = match Evidence::best_in(&evaluation.new) {
        Some(evidence) => weigh(evaluation, evidence),
        None if lesson.goal.back_translator.is_none() => Err(format!(
            "It cannot be judged, as no model serves {}. Add one, upload parallel text, or activate it by hand.",
            lesson.goal.pair.reversed()
        )),
        None => Err(format!(
            "There is too little held-out text to judge by. Upload more: one sentence in 20 is held out, and \
             {FEWEST_SENTENCES} are needed."
        )),
    };
    Verdict { passed: result.is_ok(), reason: result.unwrap_or_else(|reason| reason) }
}

fn weigh(Evaluation { plain, active, new }: &Evaluation, evidence: Evidence) -> Result<String, String> {
    let gain_over = |old| Gain::between(evidence.of(new), evidence.of(old));
    let (gain, general) = (gain_over(plain), Gain::between(&new.general, &plain.general));
    let on = if evidence == Evidence::References { "on the parallel text" } else { "on round trips" };
    if evidence != Evidence::References {
        does_no_harm(new, plain)?;
    }
    // Round trips flatter a version, so a small gain in them excuses no larger loss elsewhere.
    let most_loss =
        if evidence == Evidence::References { MOST_GENERAL_LOSS } else { gain.mean.clamp(0.0, MOST_GENERAL_LOSS) };
    if general.clearly_loses(most_loss) {
        return Err(format!("It is clearly worse on general text: {general}."));
    }
    if gain.mean <= CONFIDENCE * gain.standard_error {
        return Err(format!("It is not clearly better than the plain model {on}: {gain}."));
    }
    match active.as_ref().map(gain_over) {
        Some(gain) if gain.mean <= 0.0 => Err(format!("It is no better than the active version {on}: {gain}.")),
        _ => Ok(format!("It is better than the plain model {on}: {gain}.")),
    }
}

impl Evidence {
    fn best_in(showing: &Showing) -> Option<Self> {
        let by_merit = [
            (Self::References, FEWEST_REFERENCES),
            (Self::TargetTrips, FEWEST_SENTENCES),
            (Self::SourceTrips, FEWEST_SENTENCES),
            (Self::References, FEWEST_SENTENCES),
        ];
        by_merit.into_iter().find_map(|(it, fewest)| (it.of(showing).sources.len() >= fewest).then_some(it))
    }

    fn of(self, showing: &Showing) -> &Attempts {
        match self {
            Self::References => &showing.referenced,
            Self::TargetTrips => &showing.target_trips,
            Self::SourceTrips => &showing.source_trips,
        }
    }
}

fn does_no_harm(new: &Showing, plain: &Showing) -> Result<(), String> {
    let loses_meaning = Gain::between(&new.source_trips, &plain.source_trips).clearly_loses(0.0);
    let (new, plain) = (new.scores(), plain.scores());
    let meaning = plain.source_round_trip.zip(new.source_round_trip).map_or(0.0, |(plain, new)| plain - new);
    let (growth, faults) = (new.length_ratio / plain.length_ratio, new.faults - plain.faults);
    let checks = [
        (
            loses_meaning && meaning > MOST_SOURCE_TRIP_LOSS,
            format!("It keeps less of the meaning: round trips lose {meaning:.1} chrF."),
        ),
        (growth > MOST_GROWTH, format!("It seems to invent: its translations are {growth:.2} times as long.")),
        (
            faults > MOST_NEW_FAULTS,
            format!("It loses numbers or repeats itself in {:.0}% more sentences.", faults * 100.0),
        ),
    ];
    checks.into_iter().find(|(failed, _)| *failed).map_or(Ok(()), |(_, reason)| Err(reason))
}

/// The mean difference in chrF between two contenders, sentence by sentence.
struct Gain {
    mean: f64,
    standard_error: f64,
    sentences: usize,
}

impl Gain {
    fn between(new: &Attempts, old: &Attempts) -> Self {
        let gains: Vec<_> = new.chrf_of_each().zip(old.chrf_of_each()).map(|(new, old)| new - old).collect();
        let count = gains.len() as f64;
        let mean = gains.iter().sum::<f64>() / count;
        let variance = gains.iter().map(|gain| (gain - mean).powi(2)).sum::<f64>() / (count - 1.0);
        Self { mean, standard_error: (variance / count).sqrt(), sentences: gains.len() }
    }

    /// Few sentences give a noisy score, so only a loss that is clearly over its limit counts.
    fn clearly_loses(&self, limit: f64) -> bool {
        self.sentences >= FEWEST_SENTENCES && self.mean + CONFIDENCE * self.standard_error < -limit
    }
}

impl std::fmt::Display for Gain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { mean, standard_error, sentences } = self;
        write!(f, "{mean:+.1} ± {standard_error:.1} chrF on {sentences} sentences")
    }
}
