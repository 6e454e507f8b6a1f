//! A version: weight changes to a model, where they came from, and how good they are.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CorpusId, CorpusRecord, DomainPair, JobId, VersionId};
use crate::{
    adapt::{Plan, Recipe, Report, Role},
    model::{Model, Tuning},
    store::Record,
    text::Lang,
};

/// It holds no user text, so a bundle carries it as it is.
#[derive(Clone, Serialize, Deserialize)]
pub struct VersionRecord {
    pub id: VersionId,
    pub created_at: Timestamp,
    pub goals: Vec<DomainPair>,
    pub lineage: Lineage,
    pub report: Report,
    pub weights_hash: String,
    pub weights_bytes: u64,
    /// Whether it still has the files that quote its text.
    pub has_samples: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Lineage {
    pub job: JobId,
    pub model: ModelId,
    /// Those of `from_version` included, since the weights still carry them.
    pub corpora: Vec<CorpusUsed>,
    pub from_version: Option<VersionId>,
    /// The versions that back-translated its training text.
    pub back_translators: BTreeSet<VersionId>,
    pub recipe: Recipe,
    pub plan: Plan,
    pub seed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ModelId {
    pub name: String,
    /// This identifies the model. The name is for people.
    pub hash: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CorpusUsed {
    pub id: CorpusId,
    pub domain: String,
    pub lang: Lang,
    pub source_lang: Option<Lang>,
    pub role: Role,
    pub sentences: u64,
}

impl VersionRecord {
    pub fn hash_weights(weights: &[u8]) -> String {
        blake3::hash(weights).to_string()
    }

    pub fn weights_file(&self) -> String {
        format!("{}.safetensors", self.id)
    }

    pub fn excerpts_file(&self) -> String {
        format!("{}.excerpts.json", self.id)
    }

    pub fn selection_file(&self) -> String {
        format!("{}.selection.json", self.id)
    }

    pub fn has_domain(&self, domain: &str) -> bool {
        self.goals.iter().any(|goal| goal.domain == domain)
    }

    pub fn has_passed(&self, goal: &DomainPair) -> bool {
        self.report.goals.iter().any(|own| own.domain == goal.domain && own.pair == goal.pair && own.verdict.passed)
    }

    pub fn is_for(&self, model: &ModelId) -> bool {
        self.lineage.model.hash == model.hash
    }

    /// `recipe` as it works when it goes on from these weights, which keep their shape unless it tunes them all.
    pub fn continued_by(&self, recipe: &Recipe) -> Recipe {
        let Recipe { tune, rank, .. } = self.lineage.recipe;
        match recipe.tune {
            Tuning::LowRank => Recipe { tune, rank, ..recipe.clone() },
            Tuning::All => recipe.clone(),
        }
    }

    /// Whether it learnt from no other domain than those of `goals`.
    pub fn stays_within(&self, goals: &[DomainPair]) -> bool {
        self.goals.iter().all(|own| goals.iter().any(|goal| goal.domain == own.domain))
    }
}

impl Record for VersionRecord {
    const TABLE: &str = "versions";

    fn key(&self) -> String {
        self.id.to_string()
    }

    fn files(&self) -> Vec<String> {
        let text = self.has_samples.then(|| [self.excerpts_file(), self.selection_file()]);
        text.into_iter().flatten().chain([self.weights_file()]).collect()
    }
}

impl ModelId {
    pub fn of(model: &Model) -> Self {
        Self { name: model.name().to_owned(), hash: model.hash().to_owned() }
    }
}

impl CorpusUsed {
    pub fn of(corpus: &CorpusRecord) -> Self {
        let CorpusRecord { lang, source_lang, role, sentences, .. } = *corpus;
        Self { id: corpus.id.clone(), domain: corpus.domain.clone(), lang, source_lang, role, sentences }
    }
}
