//! Domains, corpora, the job queue, versions and keys: the rules of the life cycle, whatever protocol reaches them.
//!
//! Readers work on a snapshot of the [`State`], which is in memory. Writers take turns, and their change is on disk
//! before anyone sees it. Methods that touch the disk block, so async callers go through [`Service::blocking`].

mod access;
mod activation;
mod admission;
mod backup;
mod deletion;
mod domains;
mod error;
mod file_work;
mod glossaries;
mod jobs;
mod keys;
mod models;
mod named_glossaries;
mod page;
mod records;
mod replication;
mod route;
mod settings;
mod translation;
mod upload;
mod usage;
mod versions;

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use access::Access;
pub use activation::{ActivationFilter, PairFilter};
pub use admission::{BodyRoom, Place};
pub use backup::{BackupOptions, PendingBackup};
pub use deletion::{DeleteOptions, Deleted};
pub use domains::{Corpus, Domain, DomainChange};
pub use error::{Code, Error, Result};
pub use glossaries::{GlossaryOptions, GlossarySummary};
pub use jobs::{Job, JobFilter, JobRequest, MAX_BUDGET_SECONDS};
pub use keys::{Key, KeyRequest, NewKey, OperatorKey, has_stored_key};
pub use models::Models;
pub use named_glossaries::NamedGlossary;
pub use page::{Page, Paging};
pub use records::{GENERAL, JobState, Scope, check_domain_name};
use records::{JobId, State};
pub use replication::{Duty, LinkFigures, Publisher, Revision, claim_folder};
pub use settings::{Limits, Settings};
pub use translation::{Texts, TranslateRequest, Translation, Translations};
pub use upload::{Spool, SpoolKind, UploadOptions, Uploaded};
pub use usage::Totals;
pub use versions::{DownloadFormat, DownloadOptions, Selection, Version, VersionFilter};

use crate::{
    adapt::Progress,
    model::Model,
    store::{Batch, Store},
    text::Pair,
    translate::Translator,
};

pub struct Service {
    settings: Settings,
    store: Store,
    translator: Arc<Translator>,
    state: watch::Sender<Arc<State>>,
    /// The state on disk. It lags only by the failures of jobs that could not be stored.
    writer: Mutex<Arc<State>>,
    /// Of the one running job. It changes too often, and matters too little, to be stored.
    progress: watch::Sender<Option<(JobId, Progress)>>,
    shelf: models::Shelf,
    memory: models::Memory,
    /// Held while a pair's model is chosen.
    choosing: Mutex<HashMap<Pair, Arc<Mutex<()>>>>,
    sentence_indexes: upload::SentenceIndexes,
    usage: usage::Usage,
    link: replication::Link,
    admission: admission::Admission,
    file_queue: file_work::FileQueue,
    stopping: CancellationToken,
}

impl Service {
    /// Loads the records and tidies up after the last run. Jobs wait for [`Self::run_jobs`]. Cancelling `stopping`
    /// puts the running job back in the queue and ends the event streams. Without `models`, it takes the catalog's.
    pub fn open(
        store: Store,
        models: Vec<Arc<Model>>,
        settings: Settings,
        stopping: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let state = Arc::new(State::load(&store)?);
        store.sweep(&state.files())?;
        let translator = Arc::new(Translator::start(settings.threads)?);
        let service = Arc::new(Self {
            shelf: models::Shelf::new(models, settings.precision, &store.restored_models()),
            memory: models::Memory::new(settings.memory_bytes, translator.clone()),
            translator,
            choosing: Mutex::default(),
            admission: admission::Admission::new(&settings.limits),
            file_queue: file_work::FileQueue::default(),
            settings,
            store,
            state: watch::Sender::new(state.clone()),
            writer: Mutex::new(state),
            progress: watch::Sender::new(None),
            sentence_indexes: upload::SentenceIndexes::default(),
            usage: usage::Usage::default(),
            link: replication::Link::default(),
            stopping,
        });
        service.check_named_models_fit()?;
        service.requeue_interrupted_jobs()?;
        service.warn_of_missing_models();
        Ok(service)
    }

    /// Runs `work` off the async threads, and to its end even if the caller goes away.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (service, span) = (self.clone(), tracing::Span::current());
        tokio::task::spawn_blocking(move || span.in_scope(|| work(&service))).await.map_err(|_| Error::panicked())?
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    fn snapshot(&self) -> Arc<State> {
        self.state.borrow().clone()
    }

    /// Applies `edit` and stores the result, or changes nothing if either fails.
    fn change<T>(&self, edit: impl FnOnce(&mut State) -> Result<T>) -> Result<T> {
        self.change_with_files(|state, _| edit(state))
    }

    fn change_with_files<T>(&self, edit: impl FnOnce(&mut State, &mut Batch) -> Result<T>) -> Result<T> {
        let mut stored = self.writer.lock();
        let (mut state, mut batch) = (State::clone(&self.snapshot()), Batch::default());
        let result = edit(&mut state, &mut batch)?;
        state.stage(&stored, &mut batch)?;
        self.store.commit(batch)?;
        *stored = Arc::new(state);
        self.state.send_replace(stored.clone());
        Ok(result)
    }
}

/// Writes `a, b, c` for a message.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
