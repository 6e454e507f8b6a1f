//! How much memory a model takes, reckoned from its sizes before any weight is read.

use super::{Body, Model, Precision};

/// The source tokens that a worker holds at most.
pub const MAX_HELD_TOKENS: usize = 2400;
/// The source tokens that a worker encodes between two steps, which is what its other sentences wait for.
pub const ENCODED_AT_ONCE: usize = 384;

/// A piece's spelling, its entries in the lookup tables, and its share of the merges or of the trie.
const BYTES_PER_PIECE: usize = 1000;
/// The source and target tokens that a full worker holds, as its caches round them up.
const CACHED_TOKENS: usize = 2 * MAX_HELD_TOKENS.next_power_of_two();
/// The source tokens that a worker encodes at once, rounded up, times the activations of each that are alive together.
const LIVE_ROWS: usize = ENCODED_AT_ONCE.next_power_of_two() * 8;
/// onnxruntime keeps a foreign graph's weights, and a packed copy of its matrices.
const FOREIGN_COPIES: u64 = 2;

impl Model {
    /// What it takes from being opened on, loaded or not: its tokenizer.
    pub fn bytes_when_open(&self) -> u64 {
        (self.spec().vocabulary * BYTES_PER_PIECE) as u64
    }

    /// What it takes besides while this many workers translate with it at full load.
    pub fn bytes_when_loaded(&self, workers: usize) -> u64 {
        let spec = self.spec();
        let layers: usize = self.adaptable_weights().map(|weight| weight.shape().iter().product::<usize>()).sum();
        // The embedding and the output projection are laid out in different ways.
        let shared = (layers + 2 * spec.vocabulary * spec.width) * self.bytes_per_value();
        shared as u64 + workers as u64 * self.bytes_for_each_worker()
    }

    pub fn bytes_for_each_worker(&self) -> u64 {
        if let Body::Foreign(graphs) = &self.body {
            return graphs.bytes * FOREIGN_COPIES;
        }
        let spec = self.spec();
        let cached = CACHED_TOKENS * spec.decoder_layers * 2 * spec.heads * spec.head_size;
        // Beside int8 weights, the cache is in bfloat16.
        (cached * self.bytes_per_value().max(size_of::<u16>()) + LIVE_ROWS * spec.inner_width * size_of::<f32>()) as u64
    }

    fn bytes_per_value(&self) -> usize {
        match self.precision {
            Precision::Int8 => size_of::<i8>(),
            Precision::F16 => size_of::<u16>(),
            Precision::F32 => size_of::<f32>(),
        }
    }
}
