//! Copying the bucket's records and files into the data folder.

use std::{
    collections::{BTreeMap, HashSet},
    mem,
    sync::Arc,
};

use anyhow::{Context, bail};

use super::manifest::{Blob, Contents, Manifest};
use crate::{
    service::{Result, Service, records::State},
    store::{Batch, Bucket, Fetched, Record, SyncedFile, Table},
};

/// Keeps what it has checked and downloaded, so that a try that fails is not begun again from nothing.
#[derive(Default)]
pub struct Downloads {
    /// The data folder's files that are known to be right.
    held: BTreeMap<String, Blob>,
    fresh: BTreeMap<String, (Blob, SyncedFile)>,
}

impl Downloads {
    /// Fetches the files that the data folder lacks. Only then does it call `merge`, with the bucket's records, and
    /// switch to the result in one step.
    pub async fn install(
        &mut self,
        service: &Arc<Service>,
        bucket: &Bucket,
        manifest: &Arc<Manifest>,
        merge: fn(&mut State, &Contents, &Copier),
    ) -> anyhow::Result<()> {
        let files = &manifest.contents.files;
        self.fresh.retain(|name, (blob, _)| files.get(name) == Some(blob));
        for name in manifest.contents.file_names() {
            let blob = files.get(&name).with_context(|| format!("the manifest has no hash for {name}"))?;
            self.obtain(service, bucket, name, blob).await?;
        }
        // Should the switch fail, it may have replaced some files.
        self.held.clear();
        let (fresh, shared) = (mem::take(&mut self.fresh), manifest.clone());
        service.blocking(move |service| service.switch_to(&shared.contents, fresh, merge)).await?;
        self.held = files.clone();
        Ok(())
    }

    async fn obtain(
        &mut self,
        service: &Arc<Service>,
        bucket: &Bucket,
        name: String,
        blob: &Blob,
    ) -> anyhow::Result<()> {
        if self.held.get(&name) == Some(blob) || self.fresh.contains_key(&name) {
            return Ok(());
        }
        if read_own(service, &name).await.is_ok_and(|(own, _)| own == *blob) {
            self.held.insert(name, blob.clone());
        } else {
            let file = download(service, bucket, &name, blob).await?;
            self.fresh.insert(name, (blob.clone(), file));
        }
        Ok(())
    }
}

/// Reads a file of the data folder, unless it is damaged.
pub async fn read_own(service: &Arc<Service>, name: &str) -> anyhow::Result<(Blob, Vec<u8>)> {
    let name = name.to_owned();
    let read = move |service: &Service| {
        let bytes = service.store.read(&name)?;
        Ok((Blob::of(&bytes), bytes))
    };
    service.blocking(move |service| Ok(read(service))).await?
}

async fn download(service: &Arc<Service>, bucket: &Bucket, name: &str, blob: &Blob) -> anyhow::Result<SyncedFile> {
    let object = blob.object();
    let Fetched::Changed(bytes, _) = bucket.fetch(&object, None).await? else {
        bail!("{bucket}/{object}, which holds {name}, is missing; a primary that has it uploads it again")
    };
    let blob = blob.clone();
    let write = move |service: &Service| {
        Ok((Blob::of(&bytes) == blob).then(|| service.store.synced_file(&bytes)).transpose()?)
    };
    service.blocking(write).await?.with_context(|| {
        format!(
            "{bucket}/{object}, which holds {name}, is damaged; delete it, and a primary that has it uploads it again"
        )
    })
}

/// Puts the bucket's records in a table, once their files are in the data folder.
pub struct Copier<'a> {
    service: &'a Service,
    fresh: HashSet<String>,
}

impl<'a> Copier<'a> {
    pub fn without_files(service: &'a Service) -> Self {
        Self { service, fresh: HashSet::new() }
    }

    /// Leaves alone those that the table has already, since reading a glossary takes a while.
    pub fn put<'r, R: Record + 'r>(&self, table: &mut Table<R>, records: impl IntoIterator<Item = &'r R>) {
        let json = |record: &R| serde_json::to_vec(record).ok();
        for record in records {
            let is_same = table.get(&record.key()).is_some_and(|own| json(own) == json(record));
            if !is_same || record.files().iter().any(|file| self.fresh.contains(file)) {
                let mut record = record.clone();
                record.read_files(&self.service.store);
                table.put(record);
            }
        }
    }

    /// Also removes every other record.
    pub fn mirror<R: Record>(&self, table: &mut Table<R>, records: &[R]) {
        let kept: HashSet<_> = records.iter().map(Record::key).collect();
        let gone: Vec<_> = table.iter().map(|record| record.key()).filter(|key| !kept.contains(key)).collect();
        gone.iter().for_each(|key| table.remove(key));
        self.put(table, records);
    }
}

impl Service {
    fn switch_to(
        &self,
        contents: &Contents,
        fresh: BTreeMap<String, (Blob, SyncedFile)>,
        merge: fn(&mut State, &Contents, &Copier),
    ) -> Result<()> {
        let copier = Copier { service: self, fresh: fresh.keys().cloned().collect() };
        self.change(|state| {
            // The files go first, in a batch of their own, since records read theirs.
            let mut files = Batch::default();
            fresh.into_iter().for_each(|(name, (_, file))| files.add_file(name, file));
            self.store.commit(files)?;
            merge(state, contents, &copier);
            Ok(())
        })?;
        // A version may have been deleted, and a bundle with other weights have taken its id.
        let state = self.snapshot();
        self.memory.forget_versions(|id| {
            state.versions.get(id).is_none_or(|version| copier.fresh.contains(&version.weights_file()))
        });
        Ok(())
    }
}
