//! Attention over rows of different lengths, without padding, and its gradient.
//!
//! A span has many queries here, so each head's keys and values are first copied side by side.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};

use super::{
    block::{Block, Part, add_to, read},
    lanes::{LANES, Lanes, exp, load},
};
use crate::graph::Heads;

/// The vectors in a head: of nearly every model, and at most.
pub(super) const USUAL: usize = 4;
pub(super) const MOST: usize = 8;
/// The most values in a head that the int8 kernels take.
pub const MAX_INT8_HEAD_SIZE: usize = MOST * LANES;

pub struct Attention<'a> {
    pub heads: &'a Heads,
    pub causal: bool,
    /// For each span, its number of queries and of keys.
    pub counts: &'a [i64],
    /// The key rows of all spans.
    pub rows: &'a [i64],
}

pub(super) struct Span<'a> {
    pub queries: Range<usize>,
    pub keys: &'a [i64],
}

impl Span<'_> {
    #[inline(always)]
    fn position(&self, row: usize) -> isize {
        self.keys.len() as isize - (self.queries.end - row) as isize
    }
}

impl Attention<'_> {
    pub fn forward(&self, queries: &[f32], keys_and_values: [&[f32]; 2], mixed: &mut [f32]) {
        mixed.fill(0.0);
        match self.is_usual() {
            true => dispatch!(Level::new(), simd => self.attend::<_, USUAL>(simd, queries, keys_and_values, mixed)),
            false => dispatch!(Level::new(), simd => self.attend::<_, MOST>(simd, queries, keys_and_values, mixed)),
        }
    }

    /// `inputs` and `back` are for the queries, the keys and the values.
    pub fn backward(&self, inputs: [&[f32]; 3], gradient: &[f32], mut back: [&mut [f32]; 3]) {
        back.iter_mut().for_each(|back| back.fill(0.0));
        match self.is_usual() {
            true => dispatch!(Level::new(), simd => self.attend_back::<_, USUAL>(simd, inputs, gradient, back)),
            false => dispatch!(Level::new(), simd => self.attend_back::<_, MOST>(simd, inputs, gradient, back)),
        }
    }

    pub(super) fn is_usual(&self) -> bool {
        assert!(self.heads.size <= MAX_INT8_HEAD_SIZE, "attention heads have at most {MAX_INT8_HEAD_SIZE} values");
        self.heads.size <= USUAL * LANES
    }

    pub(super) fn spans(&self) -> Vec<Span<'_>> {
        let (mut rest, mut queries) = (self.rows, 0..0);
        let span = |&[query_count, key_count]: &[i64; 2]| {
            queries = queries.end..queries.end + query_count as usize;
            Span {
                queries: queries.clone(),
                keys: rest.split_off(..key_count as usize).expect("the counts cover the keys"),
            }
        };
        self.counts.as_chunks().0.iter().map(span).collect()
    }

    #[inline(always)]
    fn attend<S: Simd, const N: usize>(&self, simd: S, queries: &[f32], matrices: [&[f32]; 2], mixed: &mut [f32]) {
        let (mut keys, mut values, mut shares) = (Block::<S, N>::new(simd), Block::<S, N>::new(simd), vec![]);
        let size = self.heads.size;
        for span in &self.spans() {
            for head in 0..self.heads.count {
                keys.gather(matrices[0], self.key_offsets(span, head), size);
                values.gather(matrices[1], self.key_offsets(span, head), size);
                for row in span.queries.clone() {
                    let own = self.offset(row, head)..self.offset(row, head) + size;
                    let seen = self.shares(&keys, &read(simd, &queries[own.clone()]), span, (row, head), &mut shares);
                    add_to(simd, &mut mixed[own], &values.mix(&shares, seen));
                }
            }
        }
    }

    #[inline(always)]
    fn attend_back<S: Simd, const N: usize>(
        &self,
        simd: S,
        inputs: [&[f32]; 3],
        gradient: &[f32],
        back: [&mut [f32]; 3],
    ) {
        let [mut keys, mut values, mut to_keys, mut to_values] = [(); 4].map(|()| Block::<S, N>::new(simd));
        let (size, mut shares, mut slopes) = (self.heads.size, vec![], vec![]);
        for span in &self.spans() {
            for head in 0..self.heads.count {
                keys.gather(inputs[1], self.key_offsets(span, head), size);
                values.gather(inputs[2], self.key_offsets(span, head), size);
                to_keys.zero(span.keys.len());
                to_values.zero(span.keys.len());
                for row in span.queries.clone() {
                    let own = self.offset(row, head)..self.offset(row, head) + size;
                    let (query, gradient) = (read(simd, &inputs[0][own.clone()]), read(simd, &gradient[own.clone()]));
                    let seen = self.shares(&keys, &query, span, (row, head), &mut shares);
                    values.products(&gradient, seen, &mut slopes);
                    softmax_back(simd, &shares, &mut slopes, self.heads.scale);
                    add_to(simd, &mut back[0][own], &keys.mix(&slopes, seen));
                    to_keys.spread(&slopes, seen, &query);
                    to_values.spread(&shares, seen, &gradient);
                }
                to_keys.scatter(back[1], self.key_offsets(span, head), size);
                to_values.scatter(back[2], self.key_offsets(span, head), size);
            }
        }
    }

    /// Finds the share of a query's attention that each key gets, and returns how many keys it sees.
    #[inline(always)]
    fn shares<S: Simd, const N: usize>(
        &self,
        keys: &Block<S, N>,
        query: &Part<S, N>,
        span: &Span,
        (row, head): (usize, usize),
        shares: &mut Vec<Lanes<S>>,
    ) -> usize {
        let seen = self.seen(span, row);
        keys.products(query, seen, shares);
        self.share_out(span, (row, head), shares);
        seen
    }

    /// How many of a span's keys the query in `row` sees.
    #[inline(always)]
    pub(super) fn seen(&self, span: &Span, row: usize) -> usize {
        if self.causal { span.position(row) as usize + 1 } else { span.keys.len() }
    }

    /// Turns a query's products with the keys into shares. Lanes past the keys that it sees may hold anything.
    #[inline(always)]
    pub(super) fn share_out<S: Simd>(&self, span: &Span, (row, head): (usize, usize), shares: &mut [Lanes<S>]) {
        let (simd, position, seen) = (shares[0].token(), span.position(row), self.seen(span, row));
        let lane_numbers = Lanes::load_array(simd, std::array::from_fn(|lane| lane as f32));
        for (first, scores) in (0..).step_by(LANES).zip(shares.iter_mut()) {
            let biased = scores.mul_add(self.heads.scale, self.bias(simd, head, first - position));
            let visible = lane_numbers.simd_lt((seen as isize - first) as f32);
            *scores = visible.select(biased, Lanes::splat(simd, f32::NEG_INFINITY));
        }
        softmax(simd, shares);
    }

    /// For 16 keys, of which the first is at `distance` from the query.
    #[inline(always)]
    fn bias<S: Simd>(&self, simd: S, head: usize, distance: isize) -> Lanes<S> {
        let Some(all) = &self.heads.distance_bias else { return Lanes::splat(simd, 0.0) };
        let count = all.len() / self.heads.count;
        let (own, first) = (&all[head * count..][..count], distance + count as isize / 2);
        match own.get(first as usize..) {
            Some(rest) => load(simd, rest, own[count - 1]),
            None => Lanes::from_fn(simd, |lane| own[(first + lane as isize).clamp(0, count as isize - 1) as usize]),
        }
    }

    #[inline(always)]
    fn offset(&self, row: usize, head: usize) -> usize {
        (row * self.heads.count + head) * self.heads.size
    }

    #[inline(always)]
    fn key_offsets(&self, span: &Span, head: usize) -> impl ExactSizeIterator<Item = usize> {
        span.keys.iter().map(move |&row| self.offset(row as usize, head))
    }
}

#[inline(always)]
fn softmax<S: Simd>(simd: S, scores: &mut [Lanes<S>]) {
    let (mut top, mut total) = (scores[0], Lanes::splat(simd, 0.0));
    for scores in &*scores {
        top = top.max(*scores);
    }
    let top = top.reduce_max();
    for scores in &mut *scores {
        *scores = exp(*scores - top);
        total += *scores;
    }
    let share = total.reduce_sum().recip();
    for scores in scores {
        *scores *= share;
    }
}

/// Turns the gradient of the shares into that of the products which they came from.
#[inline(always)]
fn softmax_back<S: Simd>(simd: S, shares: &[Lanes<S>], slopes: &mut [Lanes<S>], scale: f32) {
    let mut mean = Lanes::splat(simd, 0.0);
    for (slopes, shares) in slopes.iter().zip(shares) {
        mean = slopes.mul_add(*shares, mean);
    }
    let mean = mean.reduce_sum();
    for (slopes, shares) in slopes.iter_mut().zip(shares) {
        *slopes = (*slopes - mean) * *shares * scale;
    }
}
