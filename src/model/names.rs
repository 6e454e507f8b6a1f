//! Where a family's weights are in its checkpoints.

/// The names of a family's weights, without `.weight`. `{stack}` is `encoder` or `decoder`, and `{layer}` a number.
pub struct Names {
    /// A checkpoint keeps the embedding under any of these. The stacks share it, unless its name has `{stack}`.
    pub embeddings: &'static [&'static str],
    /// The output projection. A checkpoint without one uses its embedding.
    pub head: &'static str,
    /// In full. A checkpoint may leave it out.
    pub head_bias: Option<&'static str>,
    /// The learned table of positions, or the bias for each bucket.
    pub positions: &'static str,
    /// The table of languages, in a model that has an embedding for each.
    pub languages: Option<&'static str>,
    /// The norm of the embeddings.
    pub first_norm: Option<&'static str>,
    pub final_norm: Option<&'static str>,
    pub self_attention: AttentionNames,
    pub cross_attention: AttentionNames,
    /// The start of the feed-forward names in the encoder, and in the decoder.
    pub feed_forward_prefixes: [&'static str; 2],
    pub feed_forward: FeedForwardNames,
}

pub struct AttentionNames {
    pub prefix: &'static str,
    pub norm: &'static str,
    /// Query, key, value and output.
    pub linears: [&'static str; 4],
}

pub struct FeedForwardNames {
    pub norm: &'static str,
    /// Its output goes through the activation.
    pub expand: &'static str,
    /// In a gated layer, its output multiplies the activation's.
    pub gated: Option<&'static str>,
    pub contract: &'static str,
}
