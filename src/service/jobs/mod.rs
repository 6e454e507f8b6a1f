//! Reading, following and cancelling jobs.

mod history;
mod publish;
mod request;
mod runner;
mod scheduler;

use std::sync::Arc;

use futures::{Stream, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use utoipa::{IntoParams, ToSchema};

pub use request::{JobRequest, MAX_BUDGET_SECONDS};

use super::{
    Access, Code, Page, Paging, Result, Service,
    page::Order,
    records::{JobId, JobRecord, JobScenario, JobState, State, VersionId},
};
use crate::adapt::{Progress, Stage};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Job {
    pub id: JobId,
    pub state: JobState,
    /// Null unless it is running.
    pub stage: Option<Stage>,
    /// From 0 to 1.
    pub progress: f32,
    /// Null unless it is running.
    pub eta_seconds: Option<f32>,
    /// While it is running: the loss of the model that trained last, as means of up to 100 equal stretches of steps.
    pub loss_curve: Vec<f32>,
    pub scenarios: Vec<JobScenario>,
    /// One for each model that it has finished training.
    pub versions: Vec<VersionId>,
    pub error: Option<String>,
    /// Whether an upload queued it.
    pub automatic: bool,
    /// The recipe's name.
    pub recipe: String,
    /// For each domain and pair.
    pub budget_seconds: u32,
    pub seed: u64,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct JobFilter {
    /// Only jobs for this domain.
    pub domain: Option<String>,
    /// Only jobs in this state.
    #[param(inline)]
    pub state: Option<JobState>,
}

impl Service {
    /// Newest first.
    pub fn jobs(&self, access: &Access, filter: &JobFilter, paging: &Paging) -> Result<Page<Job>> {
        let state = self.snapshot();
        let chosen = state.jobs.iter().map(Arc::as_ref).filter(|job| {
            access.sees(&job.goals)
                && filter.domain.as_ref().is_none_or(|domain| job.has_domain(domain))
                && filter.state.is_none_or(|state| state == job.state)
        });
        paging.page(chosen, Order::Descending, |job| &job.id, |job| self.view_job(&state, job))
    }

    pub fn job(&self, access: &Access, id: &str) -> Result<Job> {
        let state = self.snapshot();
        Ok(self.view_job(&state, access.job(&state, id)?))
    }

    /// From here on the job publishes nothing, though its threads may take a moment to notice.
    pub fn cancel_job(&self, access: &Access, id: &str) -> Result<Job> {
        self.change(|state| match access.job(state, id)?.state {
            JobState::Cancelled => Ok(()),
            JobState::Succeeded | JobState::Failed => {
                Err(Code::JobFinished.because(format!("{id} has already finished, so there is nothing to cancel")))
            }
            JobState::Queued | JobState::Running => {
                state.jobs.get_mut(id).expect("it was just read").finish(JobState::Cancelled);
                Ok(())
            }
        })?;
        self.job(access, id)
    }

    /// The job as it is now and after each change, until it finishes, the key is deleted or the server stops. A slow
    /// reader skips ahead.
    pub fn job_events(self: &Arc<Self>, access: &Access, id: &str) -> Result<impl Stream<Item = Job> + use<>> {
        let watcher = JobWatcher {
            id: access.job(&self.snapshot(), id)?.id.clone(),
            states: self.state.subscribe(),
            progress: self.progress.subscribe(),
            last_seen: None,
            access: access.clone(),
            service: self.clone(),
        };
        Ok(stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await?, watcher)) }))
    }

    fn view_job(&self, state: &State, job: &JobRecord) -> Job {
        let is_running = job.state == JobState::Running;
        let reported = self.progress.borrow().clone().filter(|(id, _)| *id == job.id).map(|(_, progress)| progress);
        let running = is_running.then(|| reported.unwrap_or_else(|| runner::progress_before_task(job)));
        Job {
            id: job.id.clone(),
            state: job.state,
            stage: running.as_ref().map(|progress| progress.stage),
            progress: running
                .as_ref()
                .map_or(f32::from(job.state == JobState::Succeeded), |progress| progress.fraction),
            eta_seconds: running.as_ref().map(|progress| progress.eta_seconds),
            loss_curve: running.map(|progress| progress.loss_curve).unwrap_or_default(),
            scenarios: if job.scenarios.is_empty() { job.scenarios_in(state) } else { job.scenarios.clone() },
            versions: job.versions.clone(),
            error: (!job.errors.is_empty()).then(|| job.errors.join("; ")),
            automatic: job.automatic,
            recipe: job.settings.recipe.name.clone(),
            budget_seconds: job.settings.budget_seconds,
            seed: job.settings.seed,
            created_at: job.created_at,
            started_at: job.started_at,
            finished_at: job.finished_at,
        }
    }
}

struct JobWatcher {
    service: Arc<Service>,
    access: Access,
    id: JobId,
    states: watch::Receiver<Arc<State>>,
    progress: watch::Receiver<Option<(JobId, Progress)>>,
    last_seen: Option<Arc<JobRecord>>,
}

impl JobWatcher {
    async fn next(&mut self) -> Option<Job> {
        if self.last_seen.as_ref().is_some_and(|job| job.state.is_finished()) {
            return None;
        }
        let mut has_progressed = false;
        loop {
            let state = self.states.borrow_and_update().clone();
            if !self.service.still_admits(&self.access) {
                return None;
            }
            let Some(job) = state.jobs.get(&self.id) else { return self.cancelled_with_its_domain(&state) };
            let has_changed = self.last_seen.as_ref().is_none_or(|seen| !Arc::ptr_eq(seen, job));
            if has_changed || has_progressed && job.state == JobState::Running {
                self.last_seen = Some(job.clone());
                return Some(self.service.view_job(&state, job));
            }
            has_progressed = tokio::select! {
                () = self.service.stopping.cancelled() => return None,
                _ = self.states.changed() => false,
                _ = self.progress.changed() => true,
            };
        }
    }

    /// Deleting a domain cancels its jobs and removes them in one change.
    fn cancelled_with_its_domain(&mut self, state: &State) -> Option<Job> {
        let job = Arc::make_mut(self.last_seen.as_mut()?);
        job.finish(JobState::Cancelled);
        Some(self.service.view_job(state, job))
    }
}
