//! The queue for work on whole files: uploads, imports, downloads and backups.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::{Result, Service};

/// Each holds a thread and some tens of megabytes.
const FILES_AT_ONCE: usize = 8;

pub(super) struct FileQueue {
    places: Arc<Semaphore>,
    /// The domains that have uploads in hand.
    domains: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Default for FileQueue {
    fn default() -> Self {
        Self { places: Arc::new(Semaphore::new(FILES_AT_ONCE)), domains: Mutex::default() }
    }
}

impl Service {
    /// As [`Self::on_files`], for work that holds a domain's text. It waits its turn without keeping other domains out.
    pub async fn on_files_of<T: Send + 'static>(
        self: &Arc<Self>,
        domain: &str,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let queue = {
            let mut queues = self.file_queue.domains.lock();
            queues.retain(|_, queue| Arc::strong_count(queue) > 1);
            queues.entry(domain.to_owned()).or_default().clone()
        };
        let turn = queue.lock_owned().await;
        self.on_files(move |service| {
            let _turn = turn;
            work(service)
        })
        .await
    }

    /// As [`Self::blocking`], for work on whole files. Only a few run at once, and the others wait without a thread.
    pub async fn on_files<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = self.file_queue.places.clone().acquire_owned().await.expect("it is never closed");
        self.blocking(move |service| {
            let _place = place;
            work(service)
        })
        .await
    }
}
