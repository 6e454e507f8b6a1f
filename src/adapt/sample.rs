//! Bounded choices from streams of any length.

use std::collections::BinaryHeap;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Keeps the `most` items with the lowest keys.
pub struct Lowest<Key, T> {
    most: usize,
    kept: BinaryHeap<(Key, T)>,
}

impl<Key: Ord, T: Ord> Lowest<Key, T> {
    pub fn new(most: usize) -> Self {
        Self { most, kept: BinaryHeap::new() }
    }

    pub fn would_keep(&self, key: &Key) -> bool {
        self.kept.len() < self.most || self.kept.peek().is_some_and(|(worst, _)| key < worst)
    }

    pub fn offer(&mut self, key: Key, item: impl FnOnce() -> T) {
        if self.would_keep(&key) {
            if self.kept.len() == self.most {
                self.kept.pop();
            }
            self.kept.push((key, item()));
        }
    }

    /// Lowest first.
    pub fn finish(self) -> Vec<T> {
        self.kept.into_sorted_vec().into_iter().map(|(_, item)| item).collect()
    }
}

/// A random sample, in random order, that does not depend on the order of the uploads.
pub struct Reservoir<T> {
    seed: u64,
    lowest: Lowest<u64, T>,
}

impl<T: Ord> Reservoir<T> {
    pub fn new(most: usize, seed: u64) -> Self {
        Self { seed, lowest: Lowest::new(most) }
    }

    pub fn would_keep(&self, text: &str) -> bool {
        self.lowest.would_keep(&self.key(text))
    }

    /// `text` identifies the item.
    pub fn offer(&mut self, text: &str, item: impl FnOnce() -> T) {
        self.lowest.offer(self.key(text), item);
    }

    fn key(&self, text: &str) -> u64 {
        xxh3_64_with_seed(text.as_bytes(), self.seed)
    }

    pub fn finish(self) -> Vec<T> {
        self.lowest.finish()
    }
}
