//! Turning a finished task into a version, and activating it where the gate allows.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    adapt::{Outcome, Plan},
    model::Adapter,
    service::{
        JobState, Result, Service,
        records::{CorpusUsed, DomainPair, GoalRecord, JobRecord, Lineage, State, VersionId, VersionRecord},
    },
    store::SyncedFile,
};

impl Service {
    /// The version, its activation and the job's progress are one change, so a crash cannot part them.
    /// `start` is the state in which the task began.
    pub(super) fn publish(&self, start: &State, job: &JobRecord, outcome: Outcome) -> Result<()> {
        let task = &job.tasks[0];
        let weights = outcome.adapter.to_bytes()?;
        let version = VersionRecord {
            id: VersionId::generate(),
            created_at: Timestamp::now(),
            goals: outcome
                .report
                .goals
                .iter()
                .map(|it| DomainPair { domain: it.domain.clone(), pair: it.pair })
                .collect(),
            lineage: lineage(start, job, outcome.plan)?,
            report: outcome.report,
            weights_hash: VersionRecord::hash_weights(&weights),
            weights_bytes: weights.len() as u64,
            has_samples: true,
        };
        let weights_file = self.store.synced_file(&weights)?;
        let (excerpts_file, selection_file) = (self.json_file(&outcome.excerpts)?, self.json_file(&outcome.selected)?);
        // Weights that cannot be read back must never become a version.
        Adapter::from_bytes(self.model_with_hash(&task.model)?, &weights)?;
        let passed = task.goals.iter().filter(|fixed| job.settings.activate && version.has_passed(&fixed.goal));
        let offers: Vec<_> = passed.map(|fixed| (&fixed.goal, self.outdone(fixed))).collect();

        self.change_with_files(|state, batch| {
            let Some(record) = state.jobs.get_mut(&job.id).filter(|job| job.state == JobState::Running) else {
                return Ok(());
            };
            record.errors.extend(outcome.unfit);
            record.finish_task(Ok(version.id.clone()));
            batch.add_file(version.weights_file(), weights_file);
            batch.add_file(version.excerpts_file(), excerpts_file);
            batch.add_file(version.selection_file(), selection_file);
            for (goal, outdone) in offers {
                state.pair_mut(goal).offer(&version.id, &outdone);
            }
            tracing::info!(job = %job.id, version = %version.id, "a version is published");
            state.versions.put(version);
            Ok(())
        })
    }

    fn json_file(&self, value: &impl Serialize) -> Result<SyncedFile> {
        Ok(self.store.synced_file(&serde_json::to_vec(value).map_err(anyhow::Error::from)?)?)
    }

    /// The version that the gate compared with, and an active one that cannot translate at all.
    fn outdone(&self, fixed: &GoalRecord) -> Vec<VersionId> {
        let state = self.snapshot();
        let active = state.active_version(&fixed.goal.domain, fixed.goal.pair);
        let broken = active.filter(|active| fixed.active.as_ref() != Some(&active.id) && self.is_broken(active));
        fixed.active.iter().chain(broken.map(|broken| &broken.id)).cloned().collect()
    }
}

fn lineage(state: &State, job: &JobRecord, plan: Plan) -> Result<Lineage> {
    let task = &job.tasks[0];
    let parent = task.from_version.as_ref().map(|id| state.version(id)).transpose()?;
    let inherited = parent.iter().flat_map(|parent| parent.lineage.corpora.iter().cloned());
    let read = task.goals.iter().flat_map(|fixed| fixed.corpora_in(state)).map(|corpus| CorpusUsed::of(corpus));
    let corpora: BTreeMap<_, _> = inherited.chain(read).map(|corpus| (corpus.id.clone(), corpus)).collect();
    Ok(Lineage {
        job: job.id.clone(),
        model: task.model.clone(),
        corpora: corpora.into_values().collect(),
        from_version: task.from_version.clone(),
        back_translators: task.goals.iter().filter_map(|fixed| fixed.back_translator.clone()).collect(),
        recipe: job.task_recipe(state),
        plan,
        seed: job.settings.seed,
    })
}
