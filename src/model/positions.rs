//! The kinds of positions, and their tables.

use std::sync::Arc;

use crate::graph::Weight;

/// How a model knows the order of tokens. A table's row `first` is added to a sentence's first token.
#[derive(Clone, Copy, Debug)]
pub enum Positions {
    Relative(Buckets),
    /// A table of sines, then cosines, whose frequency falls to a ten-thousandth in `steps` steps.
    Sinusoidal {
        first: usize,
        steps: usize,
    },
    Learned {
        first: usize,
    },
}

impl Positions {
    pub(super) fn first_row(self) -> Option<usize> {
        match self {
            Self::Relative(_) => None,
            Self::Sinusoidal { first, .. } | Self::Learned { first } => Some(first),
        }
    }
}

pub(super) fn sinusoids(shape @ [_, width]: [usize; 2], steps: usize) -> Arc<Weight> {
    let value = move |index: usize| {
        let (position, column, half) = (index / width, index % width, width.div_ceil(2));
        let angle = position as f64 * 1e-4f64.powf((column % half) as f64 / steps as f64);
        (if column < half { angle.sin() } else { angle.cos() }) as f32
    };
    Weight::new("sinusoids", shape, move |range| Ok(range.map(value).collect()))
}

/// A table of positions for each language in turn, with that language's embedding added to every row.
pub(super) fn in_each_language(positions: Arc<Weight>, languages: Arc<[f32]>) -> Arc<Weight> {
    let ([rows, width], name) = (positions.shape(), format!("{}.in_each_language", positions.name()));
    Weight::new(&name, [languages.len() / width * rows, width], move |range| {
        let mut values = Vec::with_capacity(range.len());
        for row in range.start / width..range.end / width {
            let (position, language) = (row % rows, &languages[row / rows * width..][..width]);
            values.extend(positions.read_rows(position..position + 1)?.iter().zip(language).map(|(a, b)| a + b));
        }
        Ok(values)
    })
}

/// Positions as a learned bias on attention, for each bucket of distances.
#[derive(Clone, Copy, Debug)]
pub struct Buckets {
    pub count: usize,
    /// All distances from this one on share a bucket.
    pub reach: usize,
}

impl Buckets {
    /// Half of the buckets hold one distance each, and the rest grow logarithmically. Without `causal`, each direction
    /// has its own half.
    pub(super) fn of(self, distance: isize, causal: bool) -> usize {
        let (count, first, length) = match causal {
            true => (self.count, 0, distance.min(0).unsigned_abs()),
            false => (self.count / 2, if distance > 0 { self.count / 2 } else { 0 }, distance.unsigned_abs()),
        };
        let exact = count / 2;
        if length < exact {
            return first + length;
        }
        let share = (length as f32 / exact as f32).ln() / (self.reach as f32 / exact as f32).ln();
        first + (exact + (share * (count - exact) as f32) as usize).min(count - 1)
    }
}
