//! Who is asking, and what they may see and do.
//!
//! A domain that is not the key's is refused by its name, whether or not it exists. A job or a version that is not
//! the key's is answered as if there were none.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    Code, Result, Service, listed,
    records::{
        DomainPair, DomainRecord, JobRecord, KeyId, KeyRecord, Scope, State, VersionRecord, unknown_job,
        unknown_version,
    },
};

/// A caller's rights. Only [`Service::authenticate`] makes one.
#[derive(Clone)]
pub struct Access {
    /// `None` is the operator, who may do everything.
    key: Option<Arc<KeyRecord>>,
}

impl Service {
    /// It costs one hash and one look-up in memory. While no key is needed `secret` is ignored, since some clients
    /// cannot do without one.
    pub fn authenticate(&self, secret: Option<&str>) -> Result<Access> {
        if !self.needs_key() {
            return Ok(Access { key: None });
        }
        let Some(hash) = secret.map(KeyRecord::hash) else {
            return Err(Code::MissingKey.because("this server needs an API key; send Authorization: Bearer KEY"));
        };
        if self.settings.operator_key.as_ref().is_some_and(|key| key.has_hash(&hash)) {
            return Ok(Access { key: None });
        }
        match self.snapshot().keys.get(&hash.to_hex()).filter(|key| !key.is_deleted) {
            Some(key) => Ok(Access { key: Some(key.clone()) }),
            None => Err(Code::InvalidKey.because("the API key is wrong, or has been deleted")),
        }
    }

    /// False once its key is deleted or, for a caller who needed no key, once one is made.
    pub(super) fn still_admits(&self, access: &Access) -> bool {
        match &access.key {
            Some(key) => self.snapshot().keys.get(&key.hash).is_some_and(|key| !key.is_deleted),
            None => self.settings.operator_key.is_some() || !self.needs_key(),
        }
    }

    pub fn needs_key(&self) -> bool {
        self.settings.requires_key
            || self.link.primary_needs_key()
            || self.settings.operator_key.is_some()
            || self.snapshot().keys.iter().next().is_some()
    }

    /// A domain that is not the key's is refused, whether or not it exists.
    pub fn check_domain_exists(&self, access: &Access, name: &str) -> Result<()> {
        access.domain(&self.snapshot(), name).map(drop)
    }
}

impl Access {
    /// The domain that a client gets whose protocol cannot name one.
    pub fn only_domain(&self) -> Option<&str> {
        self.domains().filter(|domains| domains.len() == 1)?.first().map(String::as_str)
    }

    pub fn check_manages(&self) -> Result<()> {
        if self.manages() {
            return Ok(());
        }
        Err(Code::Forbidden.because("this key can only translate; use one whose scope is manage"))
    }

    pub(super) fn manages(&self) -> bool {
        self.key.as_ref().is_none_or(|key| key.scope == Scope::Manage)
    }

    pub(super) fn check_unrestricted(&self) -> Result<()> {
        self.check_manages()?;
        self.check_every_domain()
    }

    pub(super) fn check_every_domain(&self) -> Result<()> {
        match self.domains() {
            None => Ok(()),
            Some(_) => Err(Code::Forbidden.because("this needs a key that is not limited to some domains")),
        }
    }

    pub(super) fn sees_domain(&self, name: &str) -> bool {
        self.domains().is_none_or(|domains| domains.contains(name))
    }

    /// What belongs to no domain is for the keys that are not limited to some.
    pub(super) fn sees_place(&self, domain: Option<&str>) -> bool {
        domain.map_or(self.domains().is_none(), |name| self.sees_domain(name))
    }

    pub(super) fn check_domain(&self, name: &str) -> Result<()> {
        if self.sees_domain(name) {
            return Ok(());
        }
        let own = listed(self.domains().into_iter().flatten());
        Err(Code::Forbidden.because(format!("this key is limited to {own}, so it cannot use the domain {name:?}")))
    }

    /// Whether it may see the job or version that has these goals.
    pub(super) fn sees(&self, goals: &[DomainPair]) -> bool {
        goals.iter().all(|goal| self.sees_domain(&goal.domain))
    }

    /// Refuses, without naming it, to use or harm a job or version that the key's domain shares with another.
    pub(super) fn check_shared(&self, goals: &[DomainPair], what: &str) -> Result<()> {
        if self.sees(goals) {
            return Ok(());
        }
        Err(Code::Forbidden.because(format!("{what} has several domains, and needs a key for all of them")))
    }

    pub(super) fn domain<'a>(&self, state: &'a State, name: &str) -> Result<&'a Arc<DomainRecord>> {
        self.check_domain(name)?;
        state.domain(name)
    }

    pub(super) fn job<'a>(&self, state: &'a State, id: &str) -> Result<&'a Arc<JobRecord>> {
        state.jobs.get(id).filter(|job| self.sees(&job.goals)).ok_or_else(|| unknown_job(id))
    }

    pub(super) fn version<'a>(&self, state: &'a State, id: &str) -> Result<&'a Arc<VersionRecord>> {
        state.versions.get(id).filter(|version| self.sees(&version.goals)).ok_or_else(|| unknown_version(id))
    }

    pub(super) fn key_id(&self) -> Option<&KeyId> {
        self.key.as_ref().map(|key| &key.id)
    }

    fn domains(&self) -> Option<&BTreeSet<String>> {
        self.key.as_ref()?.domains.as_ref()
    }
}
