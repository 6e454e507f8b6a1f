//! Making, listing and deleting API keys.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::ensure;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Access, Code, Page, Paging, Result, Service,
    page::Order,
    records::{GENERAL, KeyId, KeyRecord, Scope, State, check_domain_name},
};
use crate::store::Store;

/// Lets a secret scanner recognise a key.
const SECRET_PREFIX: &str = "parlance_";
const MAX_NAME_CHARS: usize = 100;
const MIN_OPERATOR_KEY_CHARS: usize = 20;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"name": "ward 3", "scope": "translate", "domains": ["medical"]})))]
pub struct KeyRequest {
    /// Says whose it is.
    #[schema(min_length = 1, max_length = 100)]
    pub name: String,
    pub scope: Scope,
    /// Limits the key to these domains, which need not exist yet.
    #[schema(value_type = Option<Vec<String>>, min_items = 1)]
    pub domains: Option<BTreeSet<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Key {
    pub id: KeyId,
    pub name: String,
    pub scope: Scope,
    /// Null if the key is for every domain.
    pub domains: Option<BTreeSet<String>>,
    pub created_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewKey {
    #[serde(flatten)]
    pub key: Key,
    /// What clients send. It is shown only this once.
    pub secret: String,
}

/// The unrestricted key that the operator gives at the start. It is not stored.
#[derive(Clone, Debug)]
pub struct OperatorKey(blake3::Hash);

impl OperatorKey {
    pub fn new(secret: &str) -> anyhow::Result<Self> {
        // A secret that is read from a file usually ends in a line break.
        let secret = secret.trim();
        ensure!(
            secret.len() >= MIN_OPERATOR_KEY_CHARS && secret.bytes().all(|byte| byte.is_ascii_graphic()),
            "it must be {MIN_OPERATOR_KEY_CHARS} or more ASCII characters without spaces"
        );
        Ok(Self(KeyRecord::hash(secret)))
    }

    /// Takes the same time wherever the hashes differ.
    pub(super) fn has_hash(&self, hash: &blake3::Hash) -> bool {
        self.0 == *hash
    }
}

/// Whether the data folder holds a key that works.
pub fn has_stored_key(store: &Store) -> anyhow::Result<bool> {
    Ok(store.load::<KeyRecord>()?.iter().any(|key| !key.is_deleted))
}

impl Key {
    fn of(key: &KeyRecord) -> Self {
        let KeyRecord { id, name, scope, domains, created_at, .. } = key.clone();
        Self { id, name, scope, domains, created_at }
    }
}

impl KeyRequest {
    fn check(&self) -> Result<()> {
        let invalid = |detail: &str| Err(Code::InvalidField.because(detail));
        if !(1..=MAX_NAME_CHARS).contains(&self.name.chars().count()) {
            return invalid(&format!("name must have 1 to {MAX_NAME_CHARS} characters"));
        }
        match &self.domains {
            None => Ok(()),
            Some(domains) if domains.is_empty() => invalid("domains must name at least one, or be left out"),
            Some(domains) if domains.contains(GENERAL) => {
                invalid("every domain learns from general, so only a key without domains can use it")
            }
            Some(domains) => domains.iter().try_for_each(|name| check_domain_name(name)),
        }
    }
}

impl Service {
    pub fn create_key(&self, access: &Access, request: KeyRequest) -> Result<NewKey> {
        access.check_unrestricted()?;
        request.check()?;
        let KeyRequest { name, scope, domains } = request;
        let secret = format!("{SECRET_PREFIX}{}", hex::encode(rand::random::<[u8; 32]>()));
        let (id, hash) = (KeyId::generate(), KeyRecord::hash(&secret).to_string());
        let record = KeyRecord { id, hash, name, scope, domains, created_at: Timestamp::now(), is_deleted: false };
        let key = Key::of(&record);
        self.change(|state| {
            if !self.needs_key() && (key.scope != Scope::Manage || key.domains.is_some()) {
                return Err(Code::InvalidField.because(
                    "every request needs a key once one exists, so give the first the scope manage and no domains",
                ));
            }
            state.keys.put(record);
            Ok(())
        })?;
        tracing::info!(key = %key.id, "a key is made");
        Ok(NewKey { key, secret })
    }

    /// Oldest first.
    pub fn keys(&self, access: &Access, paging: &Paging) -> Result<Page<Key>> {
        access.check_unrestricted()?;
        let state = self.snapshot();
        let mut keys: Vec<_> = live_keys(&state).collect();
        keys.sort_by_key(|key| &key.id);
        paging.page(keys.into_iter(), Order::Ascending, |key| &key.id, Key::of)
    }

    pub fn key(&self, access: &Access, id: &str) -> Result<Key> {
        access.check_unrestricted()?;
        find(&self.snapshot(), id).map(Key::of)
    }

    pub fn delete_key(&self, access: &Access, id: &str) -> Result<Key> {
        access.check_unrestricted()?;
        let key = self.change(|state| {
            let record = KeyRecord { is_deleted: true, ..find(state, id)?.clone() };
            let key = Key::of(&record);
            state.keys.put(record);
            Ok(key)
        })?;
        tracing::info!(key = %key.id, "a key is deleted");
        Ok(key)
    }
}

fn live_keys(state: &State) -> impl Iterator<Item = &KeyRecord> {
    state.keys.iter().map(Arc::as_ref).filter(|key| !key.is_deleted)
}

/// The message leaves `id` out, since people mistake the secret for it.
fn find<'a>(state: &'a State, id: &str) -> Result<&'a KeyRecord> {
    let unknown = || Code::UnknownKey.because("no key has this id; list the keys to see their ids");
    live_keys(state).find(|key| *key.id == *id).ok_or_else(unknown)
}
