//! A domain, and the activations of each of its pairs.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{GlossaryRecord, VersionId};
use crate::{
    service::{Code, Result},
    store::{Record, Store},
    text::Pair,
};

/// The domain that holds out-of-domain text. It has no pairs, since it is never adapted to.
pub const GENERAL: &str = "general";
const MAX_NAME_LENGTH: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub struct DomainRecord {
    pub name: String,
    pub pairs: BTreeMap<Pair, PairRecord>,
    pub glossaries: BTreeMap<Pair, GlossaryRecord>,
    /// When a job of this domain last started.
    pub last_turn: Option<Timestamp>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PairRecord {
    /// Oldest first: the last is active, and a rollback steps back through the others.
    activations: Vec<VersionId>,
    /// The user chose what is active, so jobs leave it alone.
    pub pinned: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DomainPair {
    pub domain: String,
    pub pair: Pair,
}

impl DomainRecord {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), pairs: BTreeMap::new(), glossaries: BTreeMap::new(), last_turn: None }
    }
}

impl Record for DomainRecord {
    const TABLE: &str = "domains";

    fn key(&self) -> String {
        self.name.clone()
    }

    fn files(&self) -> Vec<String> {
        self.glossaries.values().map(GlossaryRecord::file).collect()
    }

    fn read_files(&mut self, store: &Store) {
        self.glossaries.values_mut().for_each(|glossary| glossary.read_file(store));
    }
}

impl PairRecord {
    pub fn active(&self) -> Option<&VersionId> {
        self.activations.last()
    }

    pub fn activate(&mut self, version: &VersionId) {
        if self.active() != Some(version) {
            self.activations.push(version.clone());
        }
    }

    /// Activates a job's version that has passed the gate, unless the pair is pinned or the gate did not compare it
    /// with what is active now. `outdone` are the versions that it is known to be better than.
    pub fn offer(&mut self, version: &VersionId, outdone: &[VersionId]) {
        if !self.pinned && self.active().is_none_or(|active| outdone.contains(active)) {
            self.activate(version);
        }
    }

    pub fn step_back(&mut self) {
        self.activations.pop();
    }

    /// Makes it as if `version` had never been active.
    pub fn forget(&mut self, version: &VersionId) {
        self.activations.retain(|activated| activated != version);
        self.activations.dedup();
    }
}

impl fmt::Display for DomainPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.domain, self.pair)
    }
}

/// Names are lower case so that `Medical` and `medical`, or `General` and `general`, cannot be two domains.
pub fn check_domain_name(name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if name.len() <= MAX_NAME_LENGTH
        && name.starts_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "-_.".contains(c))
    {
        return Ok(());
    }
    Err(Code::InvalidDomainName.because(format!(
        "{name:?} cannot name a domain; use up to {MAX_NAME_LENGTH} of a-z, 0-9, \"-\", \"_\" and \".\", \
         and start with a letter or digit"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_replaces_only_an_unpinned_version_that_it_has_outdone() {
        let [first, second] = [VersionId::generate(), VersionId::generate()];
        let mut pair = PairRecord::default();
        pair.offer(&first, &[]);
        pair.offer(&second, &[]);
        assert_eq!(pair.active(), Some(&first));

        pair.pinned = true;
        pair.offer(&second, std::slice::from_ref(&first));
        assert_eq!(pair.active(), Some(&first));

        pair.pinned = false;
        pair.offer(&second, std::slice::from_ref(&first));
        assert_eq!(pair.active(), Some(&second));
    }
}
