//! Reading versions.

mod adapters;
mod bundle;

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

pub use bundle::{DownloadFormat, DownloadOptions};

use super::{
    Access, Page, Paging, Result, Service,
    page::Order,
    records::{DomainPair, GENERAL, Lineage, State, VersionId, VersionRecord},
};
use crate::adapt::{Excerpts, GoalReport, Report, Selected};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Version {
    pub id: VersionId,
    pub created_at: Timestamp,
    /// The domains and pairs that it was trained for.
    pub serves: Vec<DomainPair>,
    /// Those of them that it now answers for.
    pub active_for: Vec<DomainPair>,
    /// False if the server no longer has its model, so that it cannot translate.
    pub model_loaded: bool,
    pub weights_bytes: u64,
    pub lineage: Lineage,
    pub report: VersionReport,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct VersionReport {
    #[serde(flatten)]
    pub scores: Report,
    /// Empty in lists, after an import, and once their text is deleted.
    #[serde(flatten)]
    pub excerpts: Excerpts,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Selection {
    /// One for each domain and pair whose scenario called for it. Empty after an import, and once the text is deleted.
    pub selected: Vec<Selected>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct VersionFilter {
    /// Only versions for this domain.
    pub domain: Option<String>,
}

impl Version {
    pub fn is_active_for(&self, goal: &GoalReport) -> bool {
        self.active_for.iter().any(|it| it.domain == goal.domain && it.pair == goal.pair)
    }
}

impl Service {
    /// Newest first.
    pub fn versions(&self, access: &Access, filter: &VersionFilter, paging: &Paging) -> Result<Page<Version>> {
        let state = self.snapshot();
        let versions = state.versions.iter().map(Arc::as_ref).filter(|version| access.sees(&version.goals));
        let chosen = versions.filter(|version| filter.domain.as_ref().is_none_or(|domain| version.has_domain(domain)));
        paging.page(chosen, Order::Descending, |version| &version.id, |version| self.view_version(&state, version))
    }

    pub fn version(&self, access: &Access, id: &str) -> Result<Version> {
        let state = self.snapshot();
        let record = access.version(&state, id)?;
        let mut version = self.view_version(&state, record);
        version.report.excerpts = self.quoted_text(&record.excerpts_file())?;
        Ok(version)
    }

    /// It is the text of `general`, so the key needs that domain too.
    pub fn selection(&self, access: &Access, id: &str) -> Result<Selection> {
        let file = access.version(&self.snapshot(), id)?.selection_file();
        access.check_domain(GENERAL)?;
        Ok(Selection { selected: self.quoted_text(&file)? })
    }

    fn quoted_text<T: Default + DeserializeOwned>(&self, file: &str) -> anyhow::Result<T> {
        if !self.store.path(file).exists() {
            return Ok(T::default());
        }
        Ok(serde_json::from_slice(&self.store.read(file)?)?)
    }

    fn view_version(&self, state: &State, version: &VersionRecord) -> Version {
        Version {
            id: version.id.clone(),
            created_at: version.created_at,
            serves: version.goals.clone(),
            active_for: state.active_for(version).cloned().collect(),
            model_loaded: self.may_have_model(&version.lineage.model),
            weights_bytes: version.weights_bytes,
            lineage: version.lineage.clone(),
            report: VersionReport { scores: version.report.clone(), excerpts: Excerpts::default() },
        }
    }
}
