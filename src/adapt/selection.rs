//! Selects pseudo in-domain text from the general pool, for the language that has no in-domain text.

use anyhow::Result;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Task,
    clock::Clock,
    contrast::Contrast,
    corpus::{Barred, Line, lines},
    direction::Direction,
    lesson::View,
    recipe::Ranking,
    sample::Lowest,
};

/// The lines that are in memory at once.
const CHUNK: usize = 8192;

pub struct Selector<'a> {
    pub task: &'a Task,
    /// From the language that the domain has text in, to that of the pool.
    pub view: View<'a>,
    pub direction: &'a Direction<'a>,
    pub barred: &'a Barred,
}

impl Selector<'_> {
    /// Streams the pool, and returns the sentences that are most like the domain, best first.
    pub fn run(&self, clock: &Clock) -> Result<Vec<String>> {
        let (known, lang, rule) = (&self.view.source.training, self.view.pair().target, self.task.recipe.selection);
        let translated = clock.map(known.len(), |range| self.direction.translate(&known[range]))?;
        let contrast = self.contrast(&translated)?;
        // Only a difference says where the domain ends. Other rankings stop at as much text as the domain has.
        let most = if rule.by == Ranking::CrossEntropyDifference { rule.most } else { rule.most.min(known.len()) };
        let (mut best, mut pool, mut position) = (Lowest::new(most), lines(self.view.goal, lang, false), 0);
        let mut piece = clock.begin(self.view.target.pool_size)?;
        while let Some(found) = piece.next_block(|range| {
            let (mut block, mut found) =
                (pool.by_ref().skip(range.start - position).take(range.len()), Lowest::new(most));
            position = range.end;
            for _ in range.step_by(CHUNK) {
                let chunk: Vec<_> = block.by_ref().take(CHUNK).collect::<Result<_, _>>()?;
                let ranked: Vec<_> = chunk.par_iter().map(|line| self.rank(line, &contrast)).collect::<Result<_>>()?;
                for (rank, sentence) in ranked.into_iter().flatten().filter(|(rank, _)| best.would_keep(rank)) {
                    found.offer(rank, || (rank, sentence.to_owned()));
                }
            }
            Ok(found.finish())
        })? {
            found.into_iter().for_each(|(rank, sentence)| best.offer(rank, || sentence));
        }
        Ok(best.finish())
    }

    fn contrast(&self, translated: &[String]) -> Result<Contrast> {
        let (model, general) = (&self.direction.options.model, &self.view.target.general);
        let size = translated.len().min(general.len());
        Contrast::fit(2, model, [&translated[..size], &general[..size]], |it| model.target_tokens(it).map(Some))
    }

    /// Lower is better, and no two are equal. `None` is not worth training on.
    fn rank<'line>(&self, line: &'line Line, contrast: &Contrast) -> Result<Option<((i64, u64), &'line str)>> {
        let Some(sentence) = line.in_lang(self.view.pair().target).filter(|_| line.is_usable()) else {
            return Ok(None);
        };
        let tokens = self.direction.options.model.target_tokens(sentence)?;
        let score = match self.task.recipe.selection.by {
            Ranking::CrossEntropyDifference => Some(contrast.cross_entropy_difference(&tokens)).filter(|&it| it < 0.0),
            Ranking::CrossEntropy => Some(contrast.cross_entropy(&tokens)),
            Ranking::Random => Some(0.0),
        };
        let rank = |score: f32| ((score * 1e6) as i64, xxh3_64_with_seed(sentence.as_bytes(), self.task.seed));
        Ok(score.filter(|_| self.barred.allows(line)).map(|score| (rank(score), sentence)))
    }
}
