//! What the bucket holds, and how it is written there.

use std::{collections::BTreeMap, fmt, str::FromStr, sync::Arc};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::models::ModelsInUse;
use crate::{
    service::{
        Service,
        records::{DomainRecord, KeyRecord, NamedGlossaryRecord, VersionRecord},
    },
    store::{Bucket, Fetched, Record, Tag},
};

pub const MANIFEST: &str = "state.json";
pub const FILES: &str = "files";
const FORMAT: u32 = 1;

/// A manifest's number and the checksum of its contents, written `17-3fa9c2d1e0b47a55`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Revision {
    pub(super) number: u64,
    checksum: u64,
}

/// All that a replica needs. It leaves out corpora, jobs and samples.
#[derive(Clone, Serialize, Deserialize)]
pub struct Contents {
    pub keys: Keys,
    pub models: ModelsInUse,
    pub domains: Vec<DomainRecord>,
    pub versions: Vec<VersionRecord>,
    pub named_glossaries: Vec<NamedGlossaryRecord>,
    /// By their names in a data folder.
    pub files: BTreeMap<String, Blob>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Keys {
    /// There may be no record even so, since the operator's own key is never stored.
    pub required: bool,
    pub records: Vec<KeyRecord>,
}

/// A file's contents in the bucket.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub hash: String,
    pub bytes: u64,
}

/// A manifest as it was read from the bucket.
pub struct Manifest {
    pub revision: Revision,
    pub contents: Contents,
    pub tag: Tag,
}

/// The bucket answered, but with a manifest that this build cannot use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

/// Reads the manifest, and downloads it only when it has changed.
#[derive(Default)]
pub struct ManifestReader(Option<Arc<Manifest>>);

#[derive(Serialize, Deserialize)]
struct Envelope {
    format: u32,
    revision: Revision,
    contents: Box<RawValue>,
}

impl Contents {
    /// Without `files`, which take reading.
    pub fn of(service: &Service) -> Self {
        let state = service.snapshot();
        let domain = |domain: &Arc<DomainRecord>| DomainRecord { last_turn: None, ..DomainRecord::clone(domain) };
        let version = |it: &Arc<VersionRecord>| VersionRecord { has_samples: false, ..VersionRecord::clone(it) };
        Self {
            keys: Keys {
                required: service.needs_key(),
                records: state.keys.iter().map(|key| KeyRecord::clone(key)).collect(),
            },
            models: ModelsInUse::of(service, &state),
            domains: state.domains.iter().map(domain).collect(),
            versions: state.versions.iter().map(version).collect(),
            named_glossaries: state.named_glossaries.iter().map(|it| NamedGlossaryRecord::clone(it)).collect(),
            files: BTreeMap::new(),
        }
    }

    /// They are made of checked ids, unlike the keys of `files`, and so are safe as paths.
    pub fn file_names(&self) -> Vec<String> {
        let of_domains = self.domains.iter().flat_map(Record::files);
        let of_versions = self.versions.iter().flat_map(Record::files);
        of_domains.chain(of_versions).chain(self.named_glossaries.iter().flat_map(Record::files)).collect()
    }

    /// The manifest with this number.
    pub fn encode(&self, number: u64) -> Result<(Revision, Vec<u8>)> {
        let contents = serde_json::value::to_raw_value(self)?;
        let revision = Revision::of(number, &contents);
        Ok((revision, serde_json::to_vec(&Envelope { format: FORMAT, revision, contents })?))
    }
}

impl Blob {
    pub fn of(contents: &[u8]) -> Self {
        Self { hash: VersionRecord::hash_weights(contents), bytes: contents.len() as u64 }
    }

    pub fn object(&self) -> String {
        format!("{FILES}/{}", self.hash)
    }

    /// Whatever else the operator keeps in the folder is left alone.
    pub fn could_be(object: &str) -> bool {
        object.split_once('/').is_some_and(|(_, name)| blake3::Hash::from_hex(name).is_ok())
    }
}

impl ManifestReader {
    pub async fn read(&mut self, bucket: &Bucket) -> Result<Option<Arc<Manifest>>> {
        match bucket.fetch(MANIFEST, self.0.as_ref().map(|known| &known.tag)).await? {
            Fetched::Unchanged => {}
            Fetched::Missing => self.0 = None,
            Fetched::Changed(bytes, tag) => {
                let manifest = decode(&bytes, tag).map_err(|why| Unreadable(format!("{bucket}/{MANIFEST} {why:#}")))?;
                self.0 = Some(Arc::new(manifest));
            }
        }
        Ok(self.0.clone())
    }
}

fn decode(bytes: &[u8], tag: Tag) -> Result<Manifest> {
    const DAMAGED: &str = "is damaged";
    let Envelope { format, revision, contents } = serde_json::from_slice(bytes).context(DAMAGED)?;
    ensure!(format <= FORMAT, "has format {format}, and this build reads up to {FORMAT}; upgrade Parlance");
    ensure!(Revision::of(revision.number, &contents) == revision, DAMAGED);
    Ok(Manifest { revision, contents: serde_json::from_str(contents.get()).context(DAMAGED)?, tag })
}

impl Revision {
    fn of(number: u64, contents: &RawValue) -> Self {
        Self { number, checksum: xxhash_rust::xxh3::xxh3_64(contents.get().as_bytes()) }
    }

    pub(super) fn has_same_contents(self, other: Self) -> bool {
        self.checksum == other.checksum
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:016x}", self.number, self.checksum)
    }
}

impl FromStr for Revision {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |(number, checksum): (&str, &str)| {
            Some(Self { number: number.parse().ok()?, checksum: u64::from_str_radix(checksum, 16).ok()? })
        };
        text.split_once('-').and_then(parse).context("a revision looks like 17-3fa9c2d1e0b47a55")
    }
}

impl From<Revision> for String {
    fn from(revision: Revision) -> Self {
        revision.to_string()
    }
}

impl TryFrom<String> for Revision {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}
