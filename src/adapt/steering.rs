//! Steers the model's own translations towards the domain's wording, so that they are worth learning from.

use std::sync::Arc;

use super::contrast::Contrast;
use crate::{decode::Guide, model::Token};

/// The guide for one sentence. It only reorders what the model finds likely, so the result still says what its source says.
pub struct Steering {
    pub prior: Option<Prior>,
    pub original: Option<Original>,
}

/// Favours the tokens that the domain uses more than general text does.
#[derive(Clone)]
pub struct Prior {
    pub contrast: Arc<Contrast>,
    pub weight: f32,
}

/// Favours the tokens of the sentence that the source was back-translated from.
pub struct Original {
    pub tokens: Vec<Token>,
    pub pull: f32,
}

impl Guide for Steering {
    fn choices(&self) -> usize {
        12
    }

    fn bonus(&self, prefix: &[Token], token: Token) -> f32 {
        let prior = self.prior.as_ref().map_or(0.0, |it| it.weight * it.contrast.preference(prefix, token));
        prior + self.original.as_ref().map_or(0.0, |it| it.pull * it.agreement(prefix, token))
    }
}

impl Original {
    /// 0 for a token that it lacks or that is used up, and more than 1 for one that follows the same token in it.
    fn agreement(&self, prefix: &[Token], token: Token) -> f32 {
        let count = |tokens: &[Token]| tokens.iter().filter(|&&it| it == token).count();
        if count(prefix) >= count(&self.tokens) {
            return 0.0;
        }
        let follows = match prefix.last() {
            Some(&last) => self.tokens.windows(2).any(|two| two == [last, token]),
            None => self.tokens[0] == token,
        };
        if follows { 1.5 } else { 1.0 }
    }
}
