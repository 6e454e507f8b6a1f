//! A job: what was asked for, what it fixed when it started, and how far it has come.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CorpusId, CorpusRecord, DomainPair, JobId, ModelId, State, VersionId, coverage};
use crate::{
    adapt::{Coverage, Plan, Recipe, Role, Scenario},
    store::Record,
    text::Pair,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobRecord {
    pub id: JobId,
    pub state: JobState,
    /// Queued by an upload. Until it starts, later uploads to its domain join it.
    pub automatic: bool,
    pub goals: Vec<DomainPair>,
    pub settings: JobSettings,
    pub created_at: Timestamp,
    /// The end of the quiet period.
    pub not_before: Option<Timestamp>,
    /// When it first ran, and so fixed its `scenarios` and `tasks`.
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub scenarios: Vec<JobScenario>,
    /// Those still to do, the current one first.
    pub tasks: Vec<TaskRecord>,
    /// How often the server has died under it since it last made progress.
    pub restarts: u32,
    pub versions: Vec<VersionId>,
    pub errors: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct JobSettings {
    pub recipe: Recipe,
    pub budget_seconds: u32,
    pub only_corpora: Option<BTreeSet<CorpusId>>,
    pub from_version: Option<VersionId>,
    pub seed: u64,
    pub plan: Option<Plan>,
    pub activate: bool,
}

/// The part of a job that trains one model, and yields one version.
#[derive(Clone, Serialize, Deserialize)]
pub struct TaskRecord {
    pub model: ModelId,
    pub goals: Vec<GoalRecord>,
    pub from_version: Option<VersionId>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct GoalRecord {
    pub goal: DomainPair,
    pub corpora: BTreeSet<CorpusId>,
    pub back_translator: Option<VersionId>,
    /// The version that the gate compares with.
    pub active: Option<VersionId>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JobScenario {
    pub domain: String,
    pub pair: Pair,
    pub scenario: Scenario,
}

impl JobState {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl JobSettings {
    pub fn with_budget(budget_seconds: u32) -> Self {
        let recipe = Recipe::default();
        Self { recipe, budget_seconds, only_corpora: None, from_version: None, seed: 0, plan: None, activate: true }
    }

    /// What a job that started now would read for `goal`.
    pub fn corpora<'a>(
        &'a self,
        state: &'a State,
        goal: &DomainPair,
    ) -> impl Iterator<Item = &'a Arc<CorpusRecord>> + use<'a> {
        // Text for judging is always read, so that no job trains on it.
        let is_chosen = |corpus: &&Arc<CorpusRecord>| {
            corpus.role != Role::Train || self.only_corpora.as_ref().is_none_or(|only| only.contains(&corpus.id))
        };
        state.corpora_for(&goal.domain, goal.pair).filter(is_chosen)
    }

    pub fn coverage(&self, state: &State, goal: &DomainPair) -> Coverage {
        coverage(self.corpora(state, goal), goal.pair)
    }

    pub fn can_adapt(&self, state: &State, goal: &DomainPair) -> bool {
        self.coverage(state, goal).scenario().can_adapt()
    }
}

impl GoalRecord {
    pub fn corpora_in<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Arc<CorpusRecord>> {
        state.corpora_for(&self.goal.domain, self.goal.pair).filter(|corpus| self.corpora.contains(&corpus.id))
    }
}

impl JobRecord {
    pub fn new(goals: Vec<DomainPair>, settings: JobSettings) -> Self {
        Self {
            id: JobId::generate(),
            state: JobState::Queued,
            automatic: false,
            goals,
            settings,
            created_at: Timestamp::now(),
            not_before: None,
            started_at: None,
            finished_at: None,
            scenarios: Vec::new(),
            tasks: Vec::new(),
            restarts: 0,
            versions: Vec::new(),
            errors: Vec::new(),
        }
    }

    pub fn has_domain(&self, domain: &str) -> bool {
        self.goals.iter().any(|goal| goal.domain == domain)
    }

    /// The scenarios that it would have if it started now.
    pub fn scenarios_in(&self, state: &State) -> Vec<JobScenario> {
        let scenario = |goal: &DomainPair| JobScenario {
            domain: goal.domain.clone(),
            pair: goal.pair,
            scenario: self.settings.coverage(state, goal).scenario(),
        };
        self.goals.iter().map(scenario).collect()
    }

    pub fn goals_left(&self) -> impl Iterator<Item = &GoalRecord> {
        self.tasks.iter().flat_map(|task| &task.goals)
    }

    /// The recipe as the current task follows it.
    pub fn task_recipe(&self, state: &State) -> Recipe {
        let parent = self.tasks[0].from_version.as_ref().and_then(|id| state.versions.get(id));
        parent.map_or_else(|| self.settings.recipe.clone(), |parent| parent.continued_by(&self.settings.recipe))
    }

    /// The current task's journal, weights and new weights. They are written in place, and need not exist.
    pub fn checkpoint_files(&self) -> [String; 3] {
        ["journal", "weights", "new-weights"].map(|kind| format!("{}.{}.{kind}", self.id, self.tasks.len()))
    }

    pub fn uses_corpus(&self, id: &CorpusId) -> bool {
        match self.started_at {
            Some(_) => self.goals_left().any(|goal| goal.corpora.contains(id)),
            None => self.settings.only_corpora.as_ref().is_some_and(|only| only.contains(id)),
        }
    }

    pub fn uses_version(&self, id: &VersionId) -> bool {
        let fixed = self.goals_left().flat_map(|goal| [&goal.back_translator, &goal.active]);
        fixed.chain([&self.settings.from_version]).flatten().any(|used| used == id)
    }

    /// Moves on to the next task, or finishes if that was the last.
    pub fn finish_task(&mut self, result: Result<VersionId, String>) {
        match result {
            Ok(version) => self.versions.push(version),
            Err(error) => self.errors.push(error),
        }
        self.tasks.remove(0);
        self.restarts = 0;
        if self.tasks.is_empty() {
            self.finish(if self.errors.is_empty() { JobState::Succeeded } else { JobState::Failed });
        }
    }

    pub fn fail(&mut self, error: String) {
        self.errors.push(error);
        self.finish(JobState::Failed);
    }

    pub fn finish(&mut self, state: JobState) {
        self.state = state;
        self.finished_at = Some(Timestamp::now());
        self.tasks.clear();
    }
}

impl Record for JobRecord {
    const TABLE: &str = "jobs";

    fn key(&self) -> String {
        self.id.to_string()
    }

    fn files(&self) -> Vec<String> {
        if self.tasks.is_empty() { vec![] } else { self.checkpoint_files().into() }
    }
}
