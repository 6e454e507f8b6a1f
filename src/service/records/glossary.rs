//! A stored glossary.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::GlossaryId;
use crate::{
    service::{Code, Result},
    store::Store,
    text::Glossary,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct GlossaryRecord {
    /// New for each upload, so that a replacement never overwrites the file of the record on disk.
    pub(super) id: GlossaryId,
    /// Users' text, so it is kept in the file. `None` if that cannot be read.
    #[serde(skip)]
    terms: Option<Arc<Glossary>>,
}

impl GlossaryRecord {
    pub fn new(glossary: Glossary) -> Self {
        Self { id: GlossaryId::generate(), terms: Some(Arc::new(glossary)) }
    }

    pub fn file(&self) -> String {
        format!("{}.json", self.id)
    }

    pub fn read_file(&mut self, store: &Store) {
        let read = || anyhow::Ok(Arc::new(serde_json::from_slice(&store.read(&self.file())?)?));
        self.terms = read().inspect_err(|_| tracing::error!(file = self.file(), "a glossary cannot be read")).ok();
    }

    /// `None` if its file is damaged.
    pub fn entries(&self) -> Option<usize> {
        self.terms.as_ref().map(|terms| terms.entries().len())
    }

    /// A translation without the terms is never passed off as one with them.
    pub fn terms(&self) -> Result<&Arc<Glossary>> {
        let damaged = || Code::Internal.because("the glossary is damaged; upload it again, or delete it");
        self.terms.as_ref().ok_or_else(damaged)
    }
}
