//! How a job's owner follows it and stops it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Planning,
    Selecting,
    BackTranslating,
    SelfTranslating,
    /// Reading text that needs no translating.
    Reading,
    Training,
    Evaluating,
}

#[derive(Clone, Debug)]
pub struct Progress {
    pub stage: Stage,
    /// Of the whole task, from 0 to 1.
    pub fraction: f32,
    pub eta_seconds: f32,
    /// Of the training so far.
    pub loss_curve: Vec<f32>,
}

impl Progress {
    pub fn at_start(eta_seconds: f32) -> Self {
        Self { stage: Stage::Planning, fraction: 0.0, eta_seconds, loss_curve: vec![] }
    }
}

pub trait Monitor: Sync {
    fn progress(&self, progress: Progress);

    /// Called whenever the checkpoint gains work.
    fn advanced(&self) {}

    fn is_cancelled(&self) -> bool;
}
