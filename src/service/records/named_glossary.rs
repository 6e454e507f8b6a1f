//! A glossary that applies only to the requests that name it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{GlossaryId, GlossaryRecord, KeyId};
use crate::{
    store::{Record, Store},
    text::Pair,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct NamedGlossaryRecord {
    pub glossary: GlossaryRecord,
    /// `None` if it is for requests without a domain.
    pub domain: Option<String>,
    /// Users' text, so it is kept in a file.
    #[serde(skip)]
    pub name: String,
    pub pair: Pair,
    /// `None` if no stored key made it.
    pub maker: Option<KeyId>,
    pub created_at: Timestamp,
}

impl NamedGlossaryRecord {
    pub fn id(&self) -> &GlossaryId {
        &self.glossary.id
    }

    pub fn name_file(&self) -> String {
        format!("{}.name", self.id())
    }

    pub fn is_of(&self, domain: Option<&str>) -> bool {
        self.domain.as_deref() == domain
    }
}

impl Record for NamedGlossaryRecord {
    const TABLE: &str = "named_glossaries";

    fn key(&self) -> String {
        self.id().to_string()
    }

    fn files(&self) -> Vec<String> {
        vec![self.glossary.file(), self.name_file()]
    }

    fn read_files(&mut self, store: &Store) {
        self.glossary.read_file(store);
        self.name = store.read_text(&self.name_file()).unwrap_or_else(|_| self.key());
    }
}
