//! Translates held-out text with the plain model, the active version and the new one.

use std::{ops::Range, sync::Arc};

use anyhow::Result;

use super::{
    clock::Clock,
    direction::Direction,
    everyday,
    lesson::Lesson,
    showing::{Attempts, Showing},
    texts::Bitext,
};
use crate::{model::Adapter, translate::Translator};

/// With fewer general translations of the user's, the built-in ones are the better test.
const FEWEST_GENERAL_REFERENCES: usize = 50;

pub struct Evaluation {
    pub plain: Showing,
    pub new: Showing,
    pub active: Option<Showing>,
}

/// The plain model, the new version and perhaps the active one.
struct Contest<'a> {
    contenders: Vec<Direction<'a>>,
    /// As it was before the job, so that no contender has been trained together with its judge.
    back: Option<Direction<'a>>,
}

impl Evaluation {
    pub fn run(
        lesson: &Lesson,
        plain: &Direction,
        new: &Arc<Adapter>,
        translator: &Translator,
        clock: &Clock,
    ) -> Result<Self> {
        let (goal, texts) = (lesson.goal, &lesson.texts);
        let versions = [None, Some(new)].into_iter().chain(goal.active.as_ref().map(Some));
        let back = goal.back_translator.as_ref();
        let contest = Contest {
            contenders: versions.map(|version| plain.with(version)).collect(),
            back: back
                .map(|(model, version)| Direction::new(translator, model, goal.pair.reversed()).with(version.as_ref())),
        };
        let (general, built_in) = (&texts.parallel.general_held_out, everyday::for_judging(goal.pair));
        let general = if general.len() >= FEWEST_GENERAL_REFERENCES.min(built_in.len()) { general } else { &built_in };
        let mut showings =
            clock.remember(|| contest.on(general, |general| Showing { general, ..Showing::default() }))?;
        let mut add = |more: Vec<Showing>| showings.iter_mut().zip(more).for_each(|(all, more)| all.append(more));

        let (references, mut piece) = (&texts.parallel.held_out, clock.begin(texts.parallel.held_out.len())?);
        let referenced = |referenced| Showing { referenced, ..Showing::default() };
        while let Some(more) = piece.next_block(|range| contest.on(&references[range], referenced))? {
            add(more);
        }
        let mut piece = clock.begin(texts.most_held_out())?;
        let held_out = |range| [&texts.source, &texts.target].map(|side| part(&side.held_out, &range));
        while let Some(more) = piece.next_block(|range| contest.round_trips(held_out(range)))? {
            add(more);
        }
        let mut showings = showings.into_iter();
        Ok(Self {
            plain: showings.next().unwrap_or_default(),
            new: showings.next().unwrap_or_default(),
            active: showings.next(),
        })
    }
}

impl Contest<'_> {
    fn on(&self, translations: &[Bitext], place: impl Fn(Attempts) -> Showing) -> Result<Vec<Showing>> {
        let [sources, references] = [0, 1].map(|side| Vec::from_iter(translations.iter().map(|it| it[side].clone())));
        self.contenders.iter().map(|forward| Attempts::of(forward, &sources, &references).map(&place)).collect()
    }

    fn round_trips(&self, [sources, targets]: [&[String]; 2]) -> Result<Vec<Showing>> {
        let back_translations = self.back.as_ref().map_or(Ok(vec![]), |back| back.translate(targets))?;
        let showing = |forward| {
            let direct = Attempts::of(forward, sources, &[])?;
            let source_trips = self.back.as_ref().map(|back| Attempts::of(back, &direct.translations, sources));
            Ok(Showing {
                target_trips: Attempts::of(forward, &back_translations, &targets[..back_translations.len()])?,
                source_trips: source_trips.transpose()?.unwrap_or_default(),
                direct,
                ..Showing::default()
            })
        };
        self.contenders.iter().map(showing).collect()
    }
}

fn part<'a>(sentences: &'a [String], range: &Range<usize>) -> &'a [String] {
    &sentences[range.start.min(sentences.len())..range.end.min(sentences.len())]
}
