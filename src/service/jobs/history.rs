//! Which finished jobs are kept.

use std::cmp::Reverse;

use crate::service::records::{JobRecord, State};

/// For each domain. Every record is in memory, and uploads make jobs without end.
const MAX_FINISHED_JOBS: usize = 100;

impl State {
    pub(super) fn forget_old_jobs(&mut self, domain: &str) {
        let finished = self.jobs.iter().filter(|job| job.state.is_finished() && job.has_domain(domain));
        let mut finished: Vec<_> = finished.cloned().collect();
        finished.sort_by_key(|job| Reverse(job.finished_at));
        finished.iter().skip(MAX_FINISHED_JOBS).for_each(|job| self.jobs.remove(&job.id));
    }

    /// A job of several domains stays with the last, since a key for one may not take it from the others.
    pub(in crate::service) fn forget_jobs_without_domain(&mut self) {
        let has_domain = |job: &JobRecord| job.goals.iter().any(|goal| self.domains.get(&goal.domain).is_some());
        let orphans: Vec<_> = self.jobs.iter().filter(|job| !has_domain(job)).cloned().collect();
        orphans.iter().for_each(|job| self.jobs.remove(&job.id));
    }
}
