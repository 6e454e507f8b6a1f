//! Reading and changing domains, and reading their corpora.

use std::{fs::File, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Access, Code, GlossarySummary, Page, Paging, PairFilter, Result, Service,
    page::Order,
    records::{CorpusId, CorpusRecord, DomainPair, DomainRecord, DropCounts, GENERAL, State, VersionId, coverage},
};
use crate::{
    adapt::{Role, Scenario},
    text::{Lang, Pair},
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Domain {
    pub name: String,
    pub corpora: Vec<Corpus>,
    pub pairs: Vec<PairStatus>,
    pub glossaries: Vec<GlossarySummary>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PairStatus {
    pub pair: Pair,
    pub scenario: Scenario,
    /// Null while the plain model answers, or with `needs_wider_key`.
    pub active_version: Option<VersionId>,
    /// Present if the active version also has a domain that the key lacks, so that the key cannot see or use it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_wider_key: bool,
    /// Whether the choice was made by hand, so that jobs leave it alone.
    pub pinned: bool,
    /// The upload that would help most.
    pub advice: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Corpus {
    pub id: CorpusId,
    pub name: String,
    pub lang: Lang,
    /// Null unless it is parallel text, which was translated from this language into `lang`.
    pub source_lang: Option<Lang>,
    pub role: Role,
    /// How many were kept.
    pub sentences: u64,
    /// How many were not, by reason.
    #[schema(value_type = std::collections::BTreeMap<String, u64>)]
    pub dropped: DropCounts,
    pub created_at: Timestamp,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DomainChange {
    /// Replaces the pairs that uploads start jobs for.
    pub pairs: Option<Vec<Pair>>,
    /// False lifts the pin, so that jobs activate their versions again. True sets it.
    pub pinned: Option<bool>,
}

impl Domain {
    pub(super) fn of(access: &Access, state: &State, domain: &DomainRecord) -> Self {
        let pairs = domain.pairs.iter().map(|(&pair, record)| {
            let coverage = coverage(state.corpora_for(&domain.name, pair), pair);
            let active = state.active_version(&domain.name, pair);
            let needs_wider_key = active.is_some_and(|version| !access.sees(&version.goals));
            PairStatus {
                pair,
                scenario: coverage.scenario(),
                active_version: record.active().filter(|_| !needs_wider_key).cloned(),
                needs_wider_key,
                pinned: record.pinned,
                advice: coverage.advice(pair),
            }
        });
        let corpora = state.corpora_of(&domain.name).map(|corpus| Corpus::of(corpus)).collect();
        let glossaries = domain.glossaries.iter().map(GlossarySummary::of).collect();
        Self { name: domain.name.clone(), corpora, pairs: pairs.collect(), glossaries }
    }
}

impl Corpus {
    pub(super) fn of(corpus: &CorpusRecord) -> Self {
        let CorpusRecord { id, name, lang, source_lang, role, sentences, dropped, created_at, .. } = corpus.clone();
        Self { id, name, lang, source_lang, role, sentences, dropped, created_at }
    }
}

impl Service {
    pub fn domains(&self, access: &Access, paging: &Paging) -> Result<Page<Domain>> {
        let state = self.snapshot();
        let domains = state.domains.iter().map(Arc::as_ref).filter(|domain| access.sees_domain(&domain.name));
        paging.page(domains, Order::Ascending, |domain| &domain.name, |domain| Domain::of(access, &state, domain))
    }

    pub fn domain(&self, access: &Access, name: &str) -> Result<Domain> {
        let state = self.snapshot();
        Ok(Domain::of(access, &state, access.domain(&state, name)?))
    }

    /// `filter` limits `pinned` to one pair.
    pub fn change_domain(
        &self,
        access: &Access,
        name: &str,
        change: &DomainChange,
        filter: &PairFilter,
    ) -> Result<Domain> {
        self.change(|state| {
            access.domain(state, name)?;
            if let Some(pairs) = &change.pairs {
                self.replace_pairs(access, state, name, pairs)?;
            }
            if let Some(pinned) = change.pinned {
                for goal in filter.apply(state.domain(name)?)? {
                    state.pair_mut(&goal).pinned = pinned;
                }
            }
            Ok(Domain::of(access, state, state.domain(name)?))
        })
    }

    fn replace_pairs(&self, access: &Access, state: &mut State, name: &str, pairs: &[Pair]) -> Result<()> {
        if name == GENERAL && !pairs.is_empty() {
            return Err(Code::InvalidField.because("general is never adapted to, so it has no pairs"));
        }
        let old = state.domain(name)?.clone();
        let goal = |pair: &Pair| DomainPair { domain: name.to_owned(), pair: *pair };
        for added in pairs.iter().filter(|pair| !old.pairs.contains_key(pair)) {
            self.check_served(*added)?;
            state.pair_mut(&goal(added));
        }
        for removed in old.pairs.keys().filter(|pair| !pairs.contains(pair)) {
            let active = state.active_version(name, *removed).map(|version| (&*version.id, &version.goals));
            let jobs = state.unfinished_jobs().filter(|job| job.goals.contains(&goal(removed)));
            let mut dependants = Vec::new();
            for (id, goals) in active.into_iter().chain(jobs.map(|job| (&*job.id, &job.goals))) {
                access.check_shared(goals, &format!("a version or job that uses {removed}"))?;
                dependants.push(id.to_owned());
            }
            super::deletion::refuse_if_any(dependants, &format!("the pair {removed}"), "roll back or cancel first")?;
            state.domain_mut(name).pairs.remove(removed);
        }
        Ok(())
    }

    pub fn corpora(&self, access: &Access, domain: &str, paging: &Paging) -> Result<Page<Corpus>> {
        let state = self.snapshot();
        access.domain(&state, domain)?;
        paging.page(state.corpora_of(domain).map(Arc::as_ref), Order::Ascending, |corpus| &corpus.id, Corpus::of)
    }

    pub fn corpus(&self, access: &Access, domain: &str, id: &str) -> Result<Corpus> {
        access.check_domain(domain)?;
        Ok(Corpus::of(self.snapshot().corpus(domain, id)?))
    }

    /// The sentences kept, one a line.
    pub fn corpus_text(&self, access: &Access, domain: &str, id: &str) -> Result<File> {
        access.check_domain(domain)?;
        Ok(File::open(self.store.checked_path(&self.snapshot().corpus(domain, id)?.text_file())?)?)
    }
}
