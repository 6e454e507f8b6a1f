//! Which job runs next, and what it fixes when it starts.

use std::{collections::HashSet, sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::service::{
    Code, JobState, Result, Service,
    records::{DomainPair, GoalRecord, JobId, JobRecord, ModelId, State, TaskRecord, VersionId, VersionRecord},
};

/// A job that kills the server, by running it out of memory say, must not do so for ever.
const MAX_RESTARTS: u32 = 5;

impl Service {
    /// Runs the queue, one job at a time. Returns when the server is stopping and the running job has been put back.
    pub async fn run_jobs(self: Arc<Self>) {
        let mut states = self.state.subscribe();
        while !self.stopping.is_cancelled() {
            let state = states.borrow_and_update().clone();
            let now = Timestamp::now();
            if let Some(job) = next_job(&state, now) {
                let id = job.id.clone();
                drop(state);
                self.run_or_fail(id).await;
                continue;
            }
            let quiet = state.unfinished_jobs().map(|job| quiet_left(job, now)).min().unwrap_or(Duration::MAX);
            tokio::select! {
                () = self.stopping.cancelled() => {}
                () = tokio::time::sleep(quiet) => {}
                _ = states.changed() => {}
            }
        }
    }

    async fn run_or_fail(self: &Arc<Self>, id: JobId) {
        let job = id.clone();
        let result = self.blocking(move |service| service.start_job(&job).and_then(|()| service.run_job(&job))).await;
        if let Err(error) = result {
            tracing::warn!(job = %id, "the job failed: {error}");
            self.blocking(move |service| service.fail_job(&id, &error.detail)).await.ok();
        }
    }

    /// With a full disk even the failure cannot be stored, yet the job must not seem to run on, or hold up the queue.
    fn fail_job(&self, id: &JobId, error: &str) -> Result<()> {
        let fail = |state: &mut State| {
            if let Some(job) = state.jobs.get_mut(id).filter(|job| !job.state.is_finished()) {
                job.fail(error.to_owned());
            }
        };
        let stored = self.change(|state| {
            fail(state);
            Ok(())
        });
        stored.inspect_err(|_| {
            let _turn = self.writer.lock();
            self.state.send_modify(|state| fail(Arc::make_mut(state)));
        })
    }

    /// Any job that is still marked as running went down with the last server.
    pub(in crate::service) fn requeue_interrupted_jobs(&self) -> Result<()> {
        let snapshot = self.snapshot();
        for interrupted in snapshot.jobs.iter().filter(|job| job.state == JobState::Running) {
            let mut job = JobRecord {
                state: JobState::Queued,
                restarts: interrupted.restarts + 1,
                ..JobRecord::clone(interrupted)
            };
            if job.restarts >= MAX_RESTARTS {
                job.fail(format!(
                    "the server went down {MAX_RESTARTS} times in a row before this job got any further; check its memory and its log"
                ));
            }
            tracing::warn!(job = %job.id, restarts = job.restarts, "the server went down during a job");
            self.change(|state| {
                state.jobs.put(job);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn start_job(&self, id: &JobId) -> Result<()> {
        let before = self.snapshot();
        let Some(picked) = before.jobs.get(id) else { return Ok(()) };
        self.choose_models_for(picked.goals.iter())?;
        // Reading weights takes too long for a change.
        let usable = active_versions(&before, picked).filter(|version| self.load_adapter(version).is_ok());
        let usable = usable.map(|version| version.id.clone()).collect();
        self.change(|state| {
            let now = Timestamp::now();
            // After an upload, a cancellation or an activation since it was picked, the queue picks again.
            let Some(next) = next_job(state, now).filter(|job| job.id == *id) else { return Ok(()) };
            if !active_versions(state, next).map(Arc::as_ptr).eq(active_versions(&before, picked).map(Arc::as_ptr)) {
                return Ok(());
            }
            let mut job = JobRecord { state: JobState::Running, ..JobRecord::clone(next) };
            if job.started_at.is_none() {
                job.started_at = Some(now);
                job.scenarios = job.scenarios_in(state);
                job.tasks = self.fix_tasks(state, &job, &usable)?;
            }
            for goal in &job.goals {
                state.domain_mut(&goal.domain).last_turn = Some(now);
            }
            tracing::info!(job = %id, "a job starts");
            state.jobs.put(job);
            Ok(())
        })
    }

    /// One task for each model, and at least one.
    fn fix_tasks(&self, state: &State, job: &JobRecord, usable: &HashSet<VersionId>) -> Result<Vec<TaskRecord>> {
        let parent = job.settings.from_version.as_ref().map(|id| state.version(id)).transpose()?;
        let mut tasks: Vec<TaskRecord> = Vec::new();
        for goal in job.goals.iter().filter(|goal| job.settings.can_adapt(state, goal)) {
            let model = ModelId::of(self.model_for(goal.pair)?);
            let fixed = fix_goal(state, job, goal, &model, usable);
            match tasks.iter_mut().find(|task| task.model.hash == model.hash) {
                Some(task) => task.goals.push(fixed),
                None => {
                    let from_version = parent.filter(|parent| parent.is_for(&model)).map(|parent| parent.id.clone());
                    tasks.push(TaskRecord { model, goals: vec![fixed], from_version });
                }
            }
        }
        if tasks.is_empty() {
            return Err(Code::NothingToAdapt.because("the job's text was deleted before it started"));
        }
        Ok(tasks)
    }
}

/// Those that the job may compare or back-translate with.
fn active_versions<'a>(state: &'a State, job: &'a JobRecord) -> impl Iterator<Item = &'a Arc<VersionRecord>> {
    let both_ways =
        |goal: &DomainPair| [goal.pair, goal.pair.reversed()].map(|pair| state.active_version(&goal.domain, pair));
    job.goals.iter().flat_map(both_ways).flatten()
}

fn fix_goal(
    state: &State,
    job: &JobRecord,
    goal: &DomainPair,
    model: &ModelId,
    usable: &HashSet<VersionId>,
) -> GoalRecord {
    // One that cannot load is passed over, or it would fail every job that might replace it.
    let is_usable = |version: &&Arc<VersionRecord>| usable.contains(&version.id);
    let reverse = state.active_version(&goal.domain, goal.pair.reversed());
    let back_translator = reverse.filter(|version| version.stays_within(&job.goals)).filter(is_usable);
    let active =
        state.active_version(&goal.domain, goal.pair).filter(|version| version.is_for(model)).filter(is_usable);
    GoalRecord {
        goal: goal.clone(),
        corpora: job.settings.corpora(state, goal).map(|corpus| corpus.id.clone()).collect(),
        back_translator: back_translator.map(|version| version.id.clone()),
        active: active.map(|version| version.id.clone()),
    }
}

fn quiet_left(job: &JobRecord, now: Timestamp) -> Duration {
    job.not_before.and_then(|end| now.duration_until(end).try_into().ok()).unwrap_or_default()
}

/// An interrupted job goes first. Then domains take turns: the one that has waited longest gets its oldest job.
fn next_job(state: &State, now: Timestamp) -> Option<&Arc<JobRecord>> {
    let last_turn = |goal: &DomainPair| state.domains.get(&goal.domain).and_then(|domain| domain.last_turn);
    let ready = state.jobs.iter().filter(|job| job.state == JobState::Queued && quiet_left(job, now).is_zero());
    ready.min_by_key(|job| (job.started_at.is_none(), job.goals.iter().map(last_turn).min()))
}
