//! What is in memory, what uses it, and what must go when something else needs the room.

use std::{
    mem,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use bytesize::ByteSize;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    model::{Adapter, Model},
    service::{Code, Error, Result, listed, records::VersionId},
    translate::Translator,
};

/// How long a lease waits for the requests that hold its room.
const PATIENCE: Duration = Duration::from_secs(30);

pub enum Item {
    Model(Arc<Model>),
    /// With its weights, once they are read.
    Version(VersionId, OnceLock<Arc<Adapter>>),
    /// A job's own working memory.
    Training,
}

/// An item that is in memory, or wants to be. It is in use while a [`Lease`] shares it.
struct Resident {
    item: Item,
    bytes: u64,
    /// A job holds it, so waiting for it is no use.
    is_pinned: AtomicBool,
}

pub struct Memory {
    limit: u64,
    /// Its workers hold the weights of the models that are loaded.
    translator: Arc<Translator>,
    /// The least recently used first.
    residents: Mutex<Vec<Arc<Resident>>>,
    /// Leases are given in turn, so that steady requests for one model cannot keep another out for ever.
    turn: tokio::sync::Mutex<()>,
    released: Notify,
}

/// Keeps its items in memory until it is dropped.
pub struct Lease<'a> {
    memory: &'a Memory,
    residents: Vec<Arc<Resident>>,
    is_for_job: bool,
}

/// What a lease is asked for.
pub struct Wanted {
    residents: Vec<Arc<Resident>>,
    /// The bytes that nothing can free.
    set_aside: u64,
}

impl Item {
    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Model(own), Self::Model(other)) => Arc::ptr_eq(own, other),
            (Self::Version(own, _), Self::Version(other, _)) => own == other,
            _ => false,
        }
    }

    /// What the workers may have sessions for.
    fn loaded_model(&self) -> Option<&Arc<Model>> {
        match self {
            Self::Model(model) => Some(model),
            Self::Version(_, weights) => weights.get()?.own_model(),
            Self::Training => None,
        }
    }

    fn name(&self) -> &str {
        match self {
            Self::Model(model) => model.name(),
            Self::Version(id, _) => id,
            Self::Training => "training",
        }
    }
}

impl Wanted {
    pub fn beside(set_aside: u64) -> Self {
        Self { residents: Vec::new(), set_aside }
    }

    pub fn add(&mut self, item: Item, bytes: u64) {
        if !self.has(&item) {
            self.residents.push(Arc::new(Resident { item, bytes, is_pinned: AtomicBool::new(false) }));
        }
    }

    fn has(&self, item: &Item) -> bool {
        self.residents.iter().any(|wanted| wanted.item.is(item))
    }

    /// The bytes taken once it is in memory with those of `residents` that `stays` picks.
    fn bytes_with(&self, residents: &[Arc<Resident>], stays: impl Fn(&Arc<Resident>) -> bool) -> u64 {
        let others = residents.iter().filter(|resident| !self.has(&resident.item) && stays(resident));
        self.set_aside + self.residents.iter().chain(others).map(|resident| resident.bytes).sum::<u64>()
    }

    fn describe(&self) -> String {
        let parts = self.residents.iter().map(|it| (it.item.name(), it.bytes)).chain([("tokenizers", self.set_aside)]);
        let parts = listed(parts.map(|(name, bytes)| format!("{name} {}", ByteSize(bytes))));
        format!("{} of memory ({parts})", ByteSize(self.bytes_with(&[], |_| false)))
    }
}

impl Memory {
    pub fn new(limit: u64, translator: Arc<Translator>) -> Self {
        Self {
            limit,
            translator,
            residents: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            released: Notify::new(),
        }
    }

    /// Refuses what would not fit even with nothing else in memory.
    pub fn check_fits(&self, wanted: &Wanted) -> Result<()> {
        if wanted.bytes_with(&[], |_| false) <= self.limit {
            return Ok(());
        }
        let (needed, limit) = (wanted.describe(), ByteSize(self.limit));
        Err(Code::TooLittleMemory.because(format!("this needs {needed}, and the server's --max-memory is {limit}")))
    }

    /// Unloads others to make room.
    pub async fn lease(&self, wanted: Wanted) -> Result<Lease<'_>> {
        let wanted = &wanted;
        self.check_fits(wanted)?;
        let admitted = async {
            let _turn = self.turn.lock().await;
            loop {
                let released = self.released.notified();
                match self.admit(wanted)? {
                    Some(lease) => return Ok(lease),
                    None => released.await,
                }
            }
        };
        tokio::time::timeout(PATIENCE, admitted).await.map_err(|_| self.busy(wanted, "other requests use"))?
    }

    /// `None` while requests hold too much.
    fn admit(&self, wanted: &Wanted) -> Result<Option<Lease<'_>>> {
        let mut residents = self.residents.lock();
        let is_in_use = |resident: &Arc<Resident>| Arc::strong_count(resident) > 1;
        if wanted.bytes_with(&residents, |resident| resident.is_pinned.load(Relaxed)) > self.limit {
            return Err(self.busy(wanted, "the running job uses"));
        }
        if wanted.bytes_with(&residents, is_in_use) > self.limit {
            return Ok(None);
        }
        while wanted.bytes_with(&residents, |_| true) > self.limit {
            let oldest = residents.iter().position(|resident| !is_in_use(resident) && !wanted.has(&resident.item));
            let gone = residents.remove(oldest.expect("it fits beside what is in use"));
            tracing::info!("unloading {} to stay under --max-memory", gone.item.name());
            self.unload(&gone.item);
        }
        let move_to_end = |new: &Arc<Resident>| {
            let known = residents.iter().position(|resident| resident.item.is(&new.item));
            let resident = known.map_or_else(|| new.clone(), |index| residents.remove(index));
            residents.push(resident.clone());
            resident
        };
        let held: Vec<_> = wanted.residents.iter().map(move_to_end).collect();
        let is_for_job = held.iter().any(|resident| matches!(resident.item, Item::Training));
        held.iter().filter(|_| is_for_job).for_each(|resident| resident.is_pinned.store(true, Relaxed));
        Ok(Some(Lease { memory: self, residents: held, is_for_job }))
    }

    fn unload(&self, item: &Item) {
        item.loaded_model().into_iter().for_each(|model| self.translator.unload(model));
    }

    /// A forgotten version is unloaded by whoever held it last, since that would fail the requests that still use it.
    fn release(&self, residents: Vec<Arc<Resident>>) {
        for Resident { item, .. } in residents.into_iter().filter_map(Arc::into_inner) {
            if let Item::Version(id, _) = &item {
                tracing::debug!("unloading {id}, which is gone");
                self.unload(&item);
            }
        }
        self.released.notify_waiters();
    }

    fn busy(&self, wanted: &Wanted, holder: &str) -> Error {
        let (needed, limit) = (wanted.describe(), ByteSize(self.limit));
        Code::MemoryBusy.because(format!(
            "this needs {needed}, and {holder} too much of the {limit} that --max-memory allows; try again later"
        ))
    }

    pub fn holds(&self, model: &Arc<Model>) -> bool {
        let item = Item::Model(model.clone());
        self.residents.lock().iter().any(|resident| resident.item.is(&item))
    }

    pub fn adapter(&self, id: &VersionId) -> Option<Arc<Adapter>> {
        self.residents.lock().iter().find_map(|resident| weights_of(resident, id)?.get().cloned())
    }

    /// Keeps a version's weights if a lease has made room for them. Returns the ones to use.
    pub fn keep(&self, id: &VersionId, adapter: Arc<Adapter>) -> Arc<Adapter> {
        match self.residents.lock().iter().find_map(|resident| weights_of(resident, id)) {
            Some(weights) => weights.get_or_init(|| adapter).clone(),
            None => adapter,
        }
    }

    pub fn forget_versions(&self, is_gone: impl Fn(&VersionId) -> bool) {
        let is_forgotten = |resident: &mut Arc<Resident>| matches!(&resident.item, Item::Version(id, _) if is_gone(id));
        let forgotten = self.residents.lock().extract_if(.., is_forgotten).collect();
        self.release(forgotten);
    }
}

fn weights_of<'a>(resident: &'a Resident, version: &VersionId) -> Option<&'a OnceLock<Arc<Adapter>>> {
    match &resident.item {
        Item::Version(id, weights) if id == version => Some(weights),
        _ => None,
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.is_for_job {
            self.residents.iter().for_each(|resident| resident.is_pinned.store(false, Relaxed));
            self.memory.residents.lock().retain(|resident| !matches!(resident.item, Item::Training));
        }
        self.memory.release(mem::take(&mut self.residents));
    }
}
