//! Running a job's tasks, one after another.

use std::{fs, sync::Arc, time::Duration};

use crate::{
    adapt::{self, AdaptError, CheckpointFiles, CorpusFile, Goal, Monitor, Progress, Task},
    model::{Adapter, Model},
    service::{
        Code, JobState, Result, Service, listed,
        records::{CorpusRecord, GoalRecord, JobId, JobRecord, State, TaskRecord, VersionId},
    },
    store::Record,
};

impl Service {
    /// Returns once the job is no longer running. A task that fails does not keep the others from their versions.
    pub(super) fn run_job(&self, id: &JobId) -> Result<()> {
        loop {
            let state = self.snapshot();
            let Some(job) = state.jobs.get(id).filter(|job| job.state == JobState::Running) else { return Ok(()) };
            if self.stopping.is_cancelled() {
                return self.change_running_job(id, |job| job.state = JobState::Queued);
            }
            let result = self.run_task(&state, job);
            self.remove_stale_checkpoint(job);
            if let Err(error) = result {
                let error = format!("{}: {error}", listed(job.tasks[0].goals.iter().map(|fixed| &fixed.goal)));
                tracing::warn!(job = %id, "training failed for {error}");
                self.change_running_job(id, |job| job.finish_task(Err(error)))?;
            }
        }
    }

    /// A task that was cancelled may have written its files again after its record let go of them.
    fn remove_stale_checkpoint(&self, job: &JobRecord) {
        let owned = self.snapshot().jobs.get(&job.id).map(|job| job.files()).unwrap_or_default();
        for name in job.files().iter().filter(|name| !owned.contains(name)) {
            fs::remove_file(self.store.path(name)).ok();
        }
    }

    /// Does nothing to a job that has been cancelled meanwhile.
    fn change_running_job(&self, id: &JobId, edit: impl FnOnce(&mut JobRecord)) -> Result<()> {
        self.change(|state| {
            state.jobs.get_mut(id).filter(|job| job.state == JobState::Running).map(edit);
            Ok(())
        })
    }

    fn run_task(&self, state: &State, job: &JobRecord) -> Result<()> {
        let monitor = JobMonitor { service: self, job };
        self.progress.send_replace(Some((job.id.clone(), progress_before_task(job))));
        let _lease = match self.lease_for_task(state, job, || monitor.is_cancelled()) {
            Err(_) if monitor.is_cancelled() => return Ok(()),
            lease => lease?,
        };
        match adapt::run(self.task(state, job, &job.tasks[0])?, &monitor) {
            Ok(outcome) => self.publish(state, job, outcome),
            // Whatever went wrong then, such as a corpus vanishing, is part of being cancelled.
            Err(_) if monitor.is_cancelled() => Ok(()),
            Err(AdaptError::Cancelled) => Err(Code::Internal.because("training stopped unasked")),
            Err(AdaptError::Unfit(reason)) => Err(Code::NothingToAdapt.because(reason)),
            Err(AdaptError::Failed(error)) => Err(error.into()),
        }
    }

    fn task(&self, state: &State, job: &JobRecord, task: &TaskRecord) -> Result<Task> {
        let [journal, weights, new_weights] = job.checkpoint_files().map(|name| self.store.path(&name));
        Ok(Task {
            model: self.model_with_hash(&task.model)?.clone(),
            goals: task.goals.iter().map(|fixed| self.goal(state, fixed)).collect::<Result<_>>()?,
            start: self.adapter_of(state, task.from_version.as_ref())?,
            recipe: job.task_recipe(state),
            budget: Duration::from_secs(u64::from(job.settings.budget_seconds) * task.goals.len() as u64),
            plan: job.settings.plan.clone(),
            seed: job.settings.seed,
            threads: self.settings.threads,
            checkpoint: CheckpointFiles { journal, weights, new_weights },
        })
    }

    fn goal(&self, state: &State, fixed: &GoalRecord) -> Result<Goal> {
        let file = |corpus: &Arc<CorpusRecord>| {
            let path = self.store.checked_path(&corpus.text_file())?;
            Ok(CorpusFile {
                path,
                lang: corpus.lang,
                source_lang: corpus.source_lang,
                role: corpus.role,
                in_domain: corpus.is_in_domain(),
            })
        };
        let adapter = self.adapter_of(state, fixed.back_translator.as_ref())?;
        Ok(Goal {
            domain: fixed.goal.domain.clone(),
            pair: fixed.goal.pair,
            corpora: fixed.corpora_in(state).map(file).collect::<Result<_>>()?,
            back_translator: self.reverse_model(state, fixed)?.map(|model| (model.clone(), adapter)),
            active: self.adapter_of(state, fixed.active.as_ref())?,
        })
    }

    pub(in crate::service) fn reverse_model(&self, state: &State, fixed: &GoalRecord) -> Result<Option<&Arc<Model>>> {
        match &fixed.back_translator {
            Some(id) => self.model_of(state.version(id)?).map(Some),
            None => Ok(self.plain_back_translator(fixed.goal.pair)),
        }
    }

    fn adapter_of(&self, state: &State, id: Option<&VersionId>) -> Result<Option<Arc<Adapter>>> {
        id.map(|id| self.load_adapter(state.version(id)?)).transpose()
    }
}

struct JobMonitor<'a> {
    service: &'a Service,
    job: &'a JobRecord,
}

impl Monitor for JobMonitor<'_> {
    fn progress(&self, progress: Progress) {
        self.service.progress.send_replace(Some((self.job.id.clone(), of_whole_job(self.job, progress))));
    }

    /// If this cannot be stored, the next call tries again.
    fn advanced(&self) {
        if self.service.state.borrow().jobs.get(&self.job.id).is_some_and(|job| job.restarts > 0) {
            self.service.change_running_job(&self.job.id, |job| job.restarts = 0).ok();
        }
    }

    fn is_cancelled(&self) -> bool {
        let is_running = |state: &State| state.jobs.get(&self.job.id).is_some_and(|job| job.state == JobState::Running);
        self.service.stopping.is_cancelled() || !is_running(&self.service.state.borrow())
    }
}

/// How far a running job is when its current task has yet to report.
pub(super) fn progress_before_task(job: &JobRecord) -> Progress {
    let eta_seconds = job.settings.budget_seconds as f32 * job.tasks[0].goals.len() as f32;
    of_whole_job(job, Progress::at_start(eta_seconds))
}

/// Each domain and pair has the same budget, so each counts the same.
fn of_whole_job(job: &JobRecord, task: Progress) -> Progress {
    let current = job.tasks[0].goals.len() as f32;
    let later = job.goals_left().count() as f32 - current;
    Progress {
        fraction: 1.0 - (later + current * (1.0 - task.fraction)) / job.goals.len() as f32,
        eta_seconds: task.eta_seconds + later * job.settings.budget_seconds as f32,
        ..task
    }
}
