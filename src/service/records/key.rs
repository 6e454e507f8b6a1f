//! An API key. Its secret is never stored.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::KeyId;
use crate::store::Record;

/// What a key may do. Managing includes translating.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Translate,
    Manage,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeyRecord {
    pub id: KeyId,
    pub hash: String,
    pub name: String,
    pub scope: Scope,
    /// `None` means every domain.
    pub domains: Option<BTreeSet<String>>,
    pub created_at: Timestamp,
    /// A deleted key's record stays, so that a server that has had a key never opens up again.
    pub is_deleted: bool,
}

impl KeyRecord {
    /// A secret is 256 random bits, so a fast hash without salt is as safe as a slow one.
    pub fn hash(secret: &str) -> blake3::Hash {
        blake3::hash(secret.as_bytes())
    }
}

impl Record for KeyRecord {
    const TABLE: &str = "keys";

    fn key(&self) -> String {
        self.hash.clone()
    }
}
