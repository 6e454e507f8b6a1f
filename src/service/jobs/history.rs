//! Which finished jobs are kept.

use std::{cmp::Reverse, sync::Arc};

use crate::service::records::{JobRecord, State};

/// For each domain. Every record is in memory, and uploads make jobs without end.
const MAX_FINISHED_JOBS: usize = 100;

impl State {
    /// A job of several domains stays until it is old in all of them.
    pub(super) fn forget_old_jobs(&mut self, domain: &str) {
        let mut old = self.old_jobs(domain);
        let is_old_in = |job: &JobRecord, domain: &str| self.old_jobs(domain).iter().any(|old| old.id == job.id);
        old.retain(|job| job.goals.iter().all(|goal| goal.domain == domain || is_old_in(job, &goal.domain)));
        old.iter().for_each(|job| self.jobs.remove(&job.id));
    }

    fn old_jobs(&self, domain: &str) -> Vec<Arc<JobRecord>> {
        let finished = self.jobs.iter().filter(|job| job.state.is_finished() && job.has_domain(domain));
        let mut finished: Vec<_> = finished.collect();
        finished.sort_by_key(|job| Reverse(job.finished_at));
        finished.into_iter().skip(MAX_FINISHED_JOBS).cloned().collect()
    }

    /// A job of several domains stays with the last, since a key for one may not take it from the others.
    pub(in crate::service) fn forget_jobs_without_domain(&mut self) {
        let has_domain = |job: &JobRecord| job.goals.iter().any(|goal| self.domains.get(&goal.domain).is_some());
        let orphans: Vec<_> = self.jobs.iter().filter(|job| !has_domain(job)).cloned().collect();
        orphans.iter().for_each(|job| self.jobs.remove(&job.id));
    }
}
