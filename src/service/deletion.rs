//! Deleting corpora, domains and versions, and dealing with what depends on them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    Access, Code, Error, JobState, Result, Service, listed,
    records::{CorpusRecord, DomainPair, JobId, JobRecord, State, VersionId, VersionRecord},
    upload::{Heir, heirs_of},
};
use crate::store::{Batch, Record};

#[derive(Clone, Copy, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeleteOptions {
    /// Cancel the jobs that use it, and step back from versions that are active, instead of refusing.
    #[serde(default)]
    pub force: bool,
    /// With a corpus or a domain, also delete the versions that were trained on it.
    #[serde(default)]
    pub purge: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Deleted {
    /// The versions that were trained on it. They lose their samples, and stay unless `purge` is set.
    pub versions: Vec<VersionId>,
    pub deleted_versions: Vec<VersionId>,
    pub cancelled_jobs: BTreeSet<JobId>,
    /// Where a deleted version was active.
    pub deactivated: Vec<DomainPair>,
}

/// Always does what `force` asks for, and leaves it to [`Self::finish`] to refuse, which discards the change.
struct Deletion<'a> {
    state: &'a mut State,
    batch: &'a mut Batch,
    options: DeleteOptions,
    deleted: Deleted,
}

impl Service {
    pub fn delete_corpus(&self, access: &Access, domain: &str, id: &str, options: DeleteOptions) -> Result<Deleted> {
        self.holding_text(access, domain, || {
            let state = self.snapshot();
            let corpus = state.corpus(domain, id)?;
            let heirs = heirs_of(corpus, &state, &self.store)?;
            self.delete(access, options, &format!("the corpus {id}"), |deletion| {
                deletion.hand_down_corpus(corpus, heirs);
                Ok(())
            })
        })
    }

    pub fn delete_domain(&self, access: &Access, name: &str, options: DeleteOptions) -> Result<Deleted> {
        let what = format!("the domain {name}");
        self.holding_text(access, name, || self.delete(access, options, &what, |deletion| deletion.remove_domain(name)))
    }

    pub fn delete_version(&self, access: &Access, id: &str, options: DeleteOptions) -> Result<Deleted> {
        if options.purge {
            return Err(Code::InvalidParameter.because("only a corpus or a domain can be purged"));
        }
        self.delete(access, options, &format!("the version {id}"), |deletion| {
            let version = access.version(deletion.state, id)?.clone();
            deletion.remove_version(&version);
            Ok(())
        })
    }

    /// The domain's corpora change only by `work`. An upload would drop sentences as duplicates of text that is gone.
    fn holding_text(&self, access: &Access, domain: &str, work: impl FnOnce() -> Result<Deleted>) -> Result<Deleted> {
        access.check_domain(domain)?;
        let slot = self.sentence_indexes.of(domain);
        let mut index = slot.lock();
        *index = None;
        work()
    }

    fn delete(
        &self,
        access: &Access,
        options: DeleteOptions,
        what: &str,
        steps: impl FnOnce(&mut Deletion) -> Result<()>,
    ) -> Result<Deleted> {
        let deleted = self.change_with_files(|state, batch| {
            let before = state.clone();
            let mut deletion = Deletion { state, batch, options, deleted: Deleted::default() };
            steps(&mut deletion)?;
            deletion.deleted.keep_within(access, &before)?;
            deletion.finish(what)
        })?;
        let state = self.snapshot();
        self.memory.forget_versions(|id| state.versions.get(id).is_none());
        Ok(deleted)
    }
}

impl Deleted {
    /// Refuses to have harmed a job or version that the key cannot see, and leaves such versions out of the reply.
    fn keep_within(&mut self, access: &Access, before: &State) -> Result<()> {
        for id in &self.cancelled_jobs {
            access.check_shared(&before.job(id)?.goals, "a job that uses it")?;
        }
        for id in &self.deleted_versions {
            access.check_shared(&before.version(id)?.goals, "a version that was trained on it")?;
        }
        self.versions.retain(|id| access.version(before, id).is_ok());
        Ok(())
    }
}

impl Deletion<'_> {
    fn hand_down_corpus(&mut self, corpus: &CorpusRecord, heirs: Vec<Heir>) {
        heirs.into_iter().for_each(|heir| self.rewrite(heir));
        self.remove_corpus(corpus);
        let state = self.state.clone();
        let has_text = |job: &JobRecord| job.goals.iter().any(|goal| job.settings.can_adapt(&state, goal));
        self.cancel_jobs(|job| job.has_domain(&corpus.domain) && job.started_at.is_none() && !has_text(job));
        self.disown_versions(|version| version.lineage.corpora.iter().any(|used| used.id == corpus.id));
    }

    fn remove_domain(&mut self, name: &str) -> Result<()> {
        self.state.domain(name)?;
        let corpora: Vec<_> = self.state.corpora_of(name).cloned().collect();
        corpora.iter().for_each(|corpus| self.remove_corpus(corpus));
        let glossaries: Vec<_> = self.state.named_glossaries_of(Some(name)).map(|it| it.key()).collect();
        glossaries.iter().for_each(|key| self.state.named_glossaries.remove(key));
        self.cancel_jobs(|job| job.has_domain(name));
        self.disown_versions(|version| version.lineage.corpora.iter().any(|used| used.domain == name));
        // Not before, since the domain's record says which of those versions are active.
        self.state.domains.remove(name);
        self.state.forget_jobs_without_domain();
        Ok(())
    }

    fn remove_corpus(&mut self, corpus: &CorpusRecord) {
        self.cancel_jobs(|job| job.uses_corpus(&corpus.id));
        self.state.corpora.remove(&corpus.key());
    }

    fn rewrite(&mut self, Heir { corpus, text }: Heir) {
        self.cancel_jobs(|job| job.started_at.is_some() && job.uses_corpus(&corpus.id));
        self.batch.add_file(corpus.text_file(), text);
        self.state.corpora.put(corpus);
    }

    fn remove_version(&mut self, version: &VersionRecord) {
        self.cancel_jobs(|job| job.uses_version(&version.id));
        self.deleted.deactivated.extend(self.state.active_for(version).cloned());
        for goal in &version.goals {
            if let Some(pair) =
                self.state.domains.get_mut(&goal.domain).and_then(|domain| domain.pairs.get_mut(&goal.pair))
            {
                pair.forget(&version.id);
            }
        }
        self.state.versions.remove(&version.id);
        self.deleted.deleted_versions.push(version.id.clone());
    }

    /// Deals with the versions that learnt from the deleted text. Their samples quote it, so those always go.
    fn disown_versions(&mut self, was_trained_on_it: impl Fn(&VersionRecord) -> bool) {
        let versions: Vec<_> =
            self.state.versions.iter().filter(|version| was_trained_on_it(version)).cloned().collect();
        for version in versions {
            self.deleted.versions.push(version.id.clone());
            if self.options.purge {
                self.remove_version(&version);
            } else {
                self.state.versions.put(VersionRecord { has_samples: false, ..VersionRecord::clone(&version) });
            }
        }
    }

    fn cancel_jobs(&mut self, depends: impl Fn(&JobRecord) -> bool) {
        let ids: Vec<_> = self.state.unfinished_jobs().filter(|job| depends(job)).map(|job| job.id.clone()).collect();
        for id in ids {
            self.state.jobs.get_mut(&id).expect("it was just listed").finish(JobState::Cancelled);
            self.deleted.cancelled_jobs.insert(id);
        }
    }

    fn finish(self, what: &str) -> Result<Deleted> {
        if !self.options.force {
            let jobs = self.deleted.cancelled_jobs.iter().map(ToString::to_string);
            let dependants = self.deleted.deactivated.iter().map(ToString::to_string).chain(jobs).collect();
            refuse_if_any(dependants, what, "force it, which cancels those jobs and steps back from active versions")?;
        }
        Ok(self.deleted)
    }
}

pub(super) fn refuse_if_any(dependants: Vec<String>, what: &str, remedy: &str) -> Result<()> {
    if dependants.is_empty() {
        return Ok(());
    }
    Err(Error {
        code: Code::InUse,
        detail: format!("{what} is in use by {}; {remedy}", listed(&dependants)),
        dependants,
    })
}
