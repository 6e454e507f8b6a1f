//! What a job is asked to do.

use std::{path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CheckpointFiles, Plan, Recipe};
use crate::{
    model::{Adapter, Model},
    text::{Lang, Pair},
};

/// Adapts one model to some domains and pairs, and yields one version.
pub struct Task {
    pub model: Arc<Model>,
    pub goals: Vec<Goal>,
    /// The weight changes to continue from.
    pub start: Option<Arc<Adapter>>,
    pub recipe: Recipe,
    /// For all goals together.
    pub budget: Duration,
    /// A stored plan to follow, in place of the budget.
    pub plan: Option<Plan>,
    pub seed: u64,
    pub threads: usize,
    /// If these hold an earlier run of this task, it goes on from there.
    pub checkpoint: CheckpointFiles,
}

/// One domain and pair.
pub struct Goal {
    pub domain: String,
    pub pair: Pair,
    /// The domain's and `general`'s, in either language of the pair.
    pub corpora: Vec<CorpusFile>,
    /// The model that serves the reverse pair, with the domain's version of it.
    pub back_translator: Option<(Arc<Model>, Option<Arc<Adapter>>)>,
    /// The version that the new one must beat.
    pub active: Option<Arc<Adapter>>,
}

/// A UTF-8 file of one sentence a line, or if it is parallel, of a sentence, a tab and its translation.
#[derive(Clone, Debug)]
pub struct CorpusFile {
    pub path: PathBuf,
    pub lang: Lang,
    /// The language before the tab, if it is parallel.
    pub source_lang: Option<Lang>,
    pub role: Role,
    pub in_domain: bool,
}

/// What a corpus is for. Jobs train only on `train`, and judge versions on the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Train,
    Dev,
    Test,
}

#[derive(Debug, thiserror::Error)]
pub enum AdaptError {
    #[error("the job was cancelled")]
    Cancelled,
    /// The text or the recipe cannot give a version. The message says what to do.
    #[error("{0}")]
    Unfit(String),
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for AdaptError {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Failed)
    }
}
