//! A corpus: the sentences of one language, or the translations between two, that one upload added to a domain.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{CorpusId, GENERAL};
use crate::{
    adapt::{Coverage, Role},
    store::{Record, Store},
    text::{DropReason, Lang, Pair},
};

pub type DropCounts = BTreeMap<DropReason, u64>;

#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusRecord {
    pub id: CorpusId,
    pub domain: String,
    /// Kept in a file, since a file's name can be as confidential as its text.
    #[serde(skip)]
    pub name: String,
    pub lang: Lang,
    /// If it is parallel, the language that `lang` was translated from.
    pub source_lang: Option<Lang>,
    pub role: Role,
    pub sentences: u64,
    pub dropped: DropCounts,
    /// Of all the upload's sentences in `lang`, duplicates included. It recognises the same text sent again.
    pub digest: u64,
    /// How often its text has been rewritten, to take in sentences of a deleted corpus.
    pub edition: u32,
    pub created_at: Timestamp,
}

pub(super) fn key(domain: &str, id: &str) -> String {
    format!("{domain}/{id}")
}

impl CorpusRecord {
    /// One sentence a line, or if it is parallel, a source, a tab and its translation.
    pub fn text_file(&self) -> String {
        format!("{}.{}.txt", self.id, self.edition)
    }

    /// The hashes, 8 bytes each, of the sentences that it brought and the domain already had.
    pub fn duplicates_file(&self) -> String {
        format!("{}.duplicates", self.id)
    }

    pub fn name_file(&self) -> String {
        format!("{}.name", self.id)
    }

    pub fn langs(&self) -> impl Iterator<Item = Lang> + use<> {
        self.source_lang.into_iter().chain([self.lang])
    }

    pub fn is_in_domain(&self) -> bool {
        self.domain != GENERAL
    }
}

impl Record for CorpusRecord {
    const TABLE: &str = "corpora";

    fn key(&self) -> String {
        key(&self.domain, &self.id)
    }

    fn files(&self) -> Vec<String> {
        vec![self.text_file(), self.duplicates_file(), self.name_file()]
    }

    /// A lost name is no reason to keep the server from starting.
    fn read_files(&mut self, store: &Store) {
        self.name = store.read_text(&self.name_file()).unwrap_or_else(|_| self.id.to_string());
    }
}

/// Which text there is to train on.
pub fn coverage<'a>(corpora: impl Iterator<Item = &'a Arc<CorpusRecord>>, pair: Pair) -> Coverage {
    let training = corpora.filter(|corpus| matches!(corpus.role, Role::Train));
    let kinds: Vec<_> = training.flat_map(|corpus| corpus.langs().map(|lang| (lang, corpus.is_in_domain()))).collect();
    Coverage::of(pair, |lang, in_domain| kinds.contains(&(lang, in_domain)))
}
