//! Reading versions' weights.

use std::{fs, io::ErrorKind, sync::Arc};

use anyhow::{Context, anyhow};

use crate::{
    model::{Adapter, Model},
    service::{Code, Result, Service, listed, records::VersionRecord},
};

impl Service {
    /// Logs the active versions that cannot translate.
    pub(in crate::service) fn warn_of_missing_models(&self) {
        let state = self.snapshot();
        for version in state.versions.iter().filter(|version| !self.may_have_model(&version.lineage.model)) {
            if let (Some(_), Err(error)) = (state.active_for(version).next(), self.model_of(version)) {
                tracing::warn!("requests for {} will fail: {error}", listed(state.active_for(version)));
            }
        }
    }

    pub(in crate::service) fn model_of(&self, version: &VersionRecord) -> Result<&Arc<Model>> {
        self.model_with_hash(&version.lineage.model).map_err(|error| {
            error.code.because(format!("the version {} cannot be used: {error}, or use another version", version.id))
        })
    }

    /// They stay in memory only if a lease has made room for them.
    pub(in crate::service) fn load_adapter(&self, version: &VersionRecord) -> Result<Arc<Adapter>> {
        if let Some(adapter) = self.memory.adapter(&version.id) {
            return Ok(adapter);
        }
        let adapter = Arc::new(Adapter::from_bytes(self.model_of(version)?, &self.read_weights(version)?)?);
        Ok(self.memory.keep(&version.id, adapter))
    }

    /// Whether its model or its weights are lost. A failed download or read may pass, and so does not count.
    pub(in crate::service) fn is_broken(&self, version: &VersionRecord) -> bool {
        if self.model_of(version).is_err_and(|error| error.code == Code::ModelMissing) {
            return true;
        }
        match fs::read(self.store.path(&version.weights_file())) {
            Ok(weights) => VersionRecord::hash_weights(&weights) != version.weights_hash,
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    pub(super) fn read_weights(&self, version: &VersionRecord) -> Result<Vec<u8>> {
        let id = &version.id;
        let weights = fs::read(self.store.path(&version.weights_file()));
        // It may have been deleted since the caller's snapshot, which is no fault of the server's.
        self.snapshot().version(id)?;
        let weights = weights.with_context(|| format!("cannot read the weights of {id}"))?;
        if VersionRecord::hash_weights(&weights) != version.weights_hash {
            return Err(anyhow!("the weights of {id} are damaged; roll back, or delete it and train again").into());
        }
        Ok(weights)
    }
}
