//! What is stored, and how to look it up.

mod choice;
mod corpus;
mod domain;
mod glossary;
mod ids;
mod job;
mod key;
mod named_glossary;
mod version;

use std::{collections::HashSet, sync::Arc};

pub use choice::{ChoiceRecord, PassedOver};
pub use corpus::{CorpusRecord, DropCounts, coverage};
pub use domain::{DomainPair, DomainRecord, GENERAL, PairRecord, check_domain_name};
pub use glossary::GlossaryRecord;
pub use ids::{CorpusId, GlossaryId, JobId, KeyId, VersionId};
pub use job::{GoalRecord, JobRecord, JobScenario, JobSettings, JobState, TaskRecord};
pub use key::{KeyRecord, Scope};
pub use named_glossary::NamedGlossaryRecord;
pub use version::{CorpusUsed, Lineage, ModelId, VersionRecord};

use super::{Code, Error, Result};
use crate::{
    store::{Batch, Store, Table},
    text::Pair,
};

/// Every record, as of one moment. Cloning it is cheap.
#[derive(Clone)]
pub struct State {
    pub domains: Table<DomainRecord>,
    pub corpora: Table<CorpusRecord>,
    pub jobs: Table<JobRecord>,
    pub versions: Table<VersionRecord>,
    pub keys: Table<KeyRecord>,
    pub choices: Table<ChoiceRecord>,
    pub named_glossaries: Table<NamedGlossaryRecord>,
}

impl State {
    pub fn load(store: &Store) -> anyhow::Result<Self> {
        Ok(Self {
            domains: store.load()?,
            corpora: store.load()?,
            jobs: store.load()?,
            versions: store.load()?,
            keys: store.load()?,
            choices: store.load()?,
            named_glossaries: store.load()?,
        })
    }

    pub fn stage(&mut self, original: &Self, batch: &mut Batch) -> anyhow::Result<()> {
        self.domains.stage(&original.domains, batch)?;
        self.corpora.stage(&original.corpora, batch)?;
        self.jobs.stage(&original.jobs, batch)?;
        self.keys.stage(&original.keys, batch)?;
        self.choices.stage(&original.choices, batch)?;
        self.named_glossaries.stage(&original.named_glossaries, batch)?;
        self.versions.stage(&original.versions, batch)
    }

    /// Every other record of a user's belongs to a domain.
    pub fn is_empty(&self) -> bool {
        self.domains.iter().count()
            + self.versions.iter().count()
            + self.keys.iter().count()
            + self.named_glossaries.iter().count()
            == 0
    }

    pub fn files(&self) -> HashSet<String> {
        self.domains
            .files()
            .chain(self.corpora.files())
            .chain(self.jobs.files())
            .chain(self.versions.files())
            .chain(self.named_glossaries.files())
            .collect()
    }

    pub fn domain(&self, name: &str) -> Result<&Arc<DomainRecord>> {
        let unknown = || {
            format!("there is no domain {name:?}; upload a corpus to create it, or list the domains to see their names")
        };
        self.domains.get(name).ok_or_else(|| Code::UnknownDomain.because(unknown()))
    }

    /// Creates the domain if it is new.
    pub fn domain_mut(&mut self, name: &str) -> &mut DomainRecord {
        if self.domains.get(name).is_none() {
            self.domains.put(DomainRecord::new(name));
        }
        self.domains.get_mut(name).expect("it was just put there")
    }

    /// Creates the domain, and adds the pair to it, if they are new.
    pub fn pair_mut(&mut self, goal: &DomainPair) -> &mut PairRecord {
        self.domain_mut(&goal.domain).pairs.entry(goal.pair).or_default()
    }

    pub fn corpora_of(&self, domain: &str) -> impl Iterator<Item = &Arc<CorpusRecord>> + use<'_> {
        self.corpora.with_prefix(corpus::key(domain, ""))
    }

    pub fn corpus(&self, domain: &str, id: &str) -> Result<&Arc<CorpusRecord>> {
        self.domain(domain)?;
        let unknown = || format!("the domain {domain} has no corpus {id:?}; look at the domain to see its corpora");
        self.corpora.get(&corpus::key(domain, id)).ok_or_else(|| Code::UnknownCorpus.because(unknown()))
    }

    /// All that a job may read for one domain and pair: the domain's text and `general`'s, in either language.
    pub fn corpora_for(&self, domain: &str, pair: Pair) -> impl Iterator<Item = &Arc<CorpusRecord>> + use<'_> {
        let visible = self.corpora_of(domain).chain(self.corpora_of(GENERAL));
        visible.filter(move |corpus| corpus.langs().any(|lang| pair.contains(lang)) && corpus.sentences > 0)
    }

    pub fn named_glossaries_of<'a>(
        &'a self,
        domain: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Arc<NamedGlossaryRecord>> {
        self.named_glossaries.iter().filter(move |glossary| glossary.is_of(domain))
    }

    pub fn choice(&self, pair: Pair) -> Option<&Arc<ChoiceRecord>> {
        self.choices.get(&pair.to_string())
    }

    pub fn job(&self, id: &str) -> Result<&Arc<JobRecord>> {
        self.jobs.get(id).ok_or_else(|| unknown_job(id))
    }

    pub fn unfinished_jobs(&self) -> impl Iterator<Item = &Arc<JobRecord>> {
        self.jobs.iter().filter(|job| !job.state.is_finished())
    }

    pub fn version(&self, id: &str) -> Result<&Arc<VersionRecord>> {
        self.versions.get(id).ok_or_else(|| unknown_version(id))
    }

    pub fn active_version(&self, domain: &str, pair: Pair) -> Option<&Arc<VersionRecord>> {
        self.versions.get(self.domains.get(domain)?.pairs.get(&pair)?.active()?)
    }

    /// The domains and pairs that `version` now answers for.
    pub fn active_for<'a>(&'a self, version: &'a VersionRecord) -> impl Iterator<Item = &'a DomainPair> {
        let is_active = |goal: &&DomainPair| {
            self.active_version(&goal.domain, goal.pair).is_some_and(|active| active.id == version.id)
        };
        version.goals.iter().filter(is_active)
    }
}

pub fn unknown_job(id: &str) -> Error {
    Code::UnknownJob.because(format!("there is no job {id:?}; list the jobs to see their ids"))
}

pub fn unknown_version(id: &str) -> Error {
    Code::UnknownVersion.because(format!("there is no version {id:?}; list the versions to see their ids"))
}
