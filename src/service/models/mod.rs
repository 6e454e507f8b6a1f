//! The models' pairs, finding the model for a pair or a version, and making room for it.

mod choosing;
mod for_jobs;
mod languages;
mod memory;
mod shelf;

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::memory::{Item, Lease, Wanted};
pub(super) use self::{memory::Memory, shelf::Shelf};
use super::{
    Code, Error, Result, Service, listed,
    records::{ChoiceRecord, ModelId, VersionRecord},
};
use crate::{
    model::{CATALOG, Licence, Model},
    text::{Lang, Pair},
};

/// A version in memory is its f32 values and their packed forms.
const BYTES_PER_STORED_BYTE: u64 = 2;
/// Packed weights are on huge pages, which they seldom fill.
const PAGE_SLACK: u64 = 4 << 20;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Models {
    /// Those that `--model` names, where the first that lists a pair serves it, or else those chosen from the catalog.
    pub models: Vec<ModelInfo>,
    /// Why each pair got its model from the catalog.
    pub choices: Vec<ChoiceRecord>,
    /// The catalog's other pairs, whose models are downloaded on first use.
    pub on_demand: Vec<Pair>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Model)]
pub struct ModelInfo {
    pub name: String,
    pub hash: String,
    pub pairs: Vec<Pair>,
    /// Null if it is not in the catalog.
    pub licence: Option<Licence>,
    /// Whether its weights are in memory now.
    pub loaded: bool,
}

impl Service {
    pub fn models(&self) -> Models {
        let state = self.snapshot();
        let (mut choices, mut on_demand) = (Vec::new(), Vec::new());
        for pair in self.served_pairs().filter(|_| self.shelf.named().is_empty()) {
            match state.choice(pair) {
                Some(choice) => choices.push(ChoiceRecord::clone(choice)),
                None => on_demand.push(pair),
            }
        }
        let named = |model: &Arc<Model>| self.view_model(ModelId::of(model), model.pairs().to_vec(), Some(model));
        let mut models: Vec<_> = self.shelf.named().iter().map(named).collect();
        for ChoiceRecord { pair, model, .. } in &choices {
            match models.iter_mut().find(|known| known.name == model.name) {
                Some(known) => known.pairs.push(*pair),
                None => models.push(self.view_model(model.clone(), vec![*pair], self.open_model_for(*pair))),
            }
        }
        Models { models, choices, on_demand }
    }

    fn view_model(&self, id: ModelId, pairs: Vec<Pair>, open: Option<&Arc<Model>>) -> ModelInfo {
        let ModelId { name, hash } = open.map_or(id, |model| ModelId::of(model));
        let licence = CATALOG.entry(&name).map(|entry| entry.licence);
        ModelInfo { name, hash, pairs, licence, loaded: open.is_some_and(|model| self.memory.holds(model)) }
    }

    /// The pairs that have a model of their own, or get one on first use, in the order of the models.
    pub fn served_pairs(&self) -> impl Iterator<Item = Pair> {
        self.shelf.pairs().iter().copied()
    }

    /// The served pairs, then those that go through English.
    pub fn translated_pairs(&self) -> impl Iterator<Item = Pair> {
        let from_english = || self.served_pairs().filter(|pair| pair.source == Lang::ENGLISH);
        let into_english = self.served_pairs().filter(|pair| pair.target == Lang::ENGLISH);
        let joined = into_english
            .flat_map(move |first| from_english().map(move |second| Pair { target: second.target, ..first }));
        self.served_pairs().chain(joined.filter(|pair| pair.source != pair.target && !self.serves(*pair)))
    }

    pub(super) fn serves(&self, pair: Pair) -> bool {
        self.shelf.pairs().contains(&pair)
    }

    /// The two steps of a pair that has no model of its own.
    pub(super) fn through_english(&self, pair: Pair) -> Option<[Pair; 2]> {
        let steps = [Pair { target: Lang::ENGLISH, ..pair }, Pair { source: Lang::ENGLISH, ..pair }];
        (!self.serves(pair) && steps.iter().all(|step| self.serves(*step))).then_some(steps)
    }

    /// Only a pair with a model of its own can be adapted. This opens no model.
    pub(super) fn check_served(&self, pair: Pair) -> Result<()> {
        if self.serves(pair) { Ok(()) } else { Err(self.no_model_for(pair)) }
    }

    pub(super) fn check_translated(&self, pair: Pair) -> Result<()> {
        self.through_english(pair).map_or_else(|| self.check_served(pair), |_| Ok(()))
    }

    /// The pair's model, if finding it takes no more than a look.
    pub(super) fn open_model_for(&self, pair: Pair) -> Option<&Arc<Model>> {
        let named = self.shelf.named().iter().find(|model| model.pairs().contains(&pair));
        named.or_else(|| self.shelf.candidate(&self.snapshot().choice(pair)?.model.name)?.if_open())
    }

    /// Blocks if the model has yet to be opened. A pair of the catalog has none until [`Self::choose_model`].
    pub(super) fn model_for(&self, pair: Pair) -> Result<&Arc<Model>> {
        if let Some(model) = self.open_model_for(pair) {
            return Ok(model);
        }
        self.check_served(pair)?;
        let chosen = self.snapshot().choice(pair).and_then(|choice| self.shelf.candidate(&choice.model.name));
        let unchosen = || Code::ModelUnavailable.because(format!("no model has been chosen for {pair} yet"));
        chosen.ok_or_else(unchosen)?.open().map_err(unavailable)
    }

    fn no_model_for(&self, pair: Pair) -> Error {
        match self.through_english(pair) {
            Some([first, second]) => Code::UnsupportedPair.because(format!(
                "{pair} has no model of its own, and goes through English; adapt {first} or {second}"
            )),
            None => self.unserved(Code::UnsupportedPair, &format!("serves {pair}")),
        }
    }

    pub(super) fn unserved(&self, code: Code, what: &str) -> Error {
        let pairs = listed(self.served_pairs());
        code.because(format!("no model here {what}; the pairs are {pairs}, and the server's --model adds more"))
    }

    pub(super) fn open_model_with_hash(&self, id: &ModelId) -> Option<&Arc<Model>> {
        self.shelf.open_models().find(|model| model.hash() == id.hash)
    }

    /// Whether the model is open, or is one of the catalog's that has not been looked at yet.
    pub(super) fn may_have_model(&self, id: &ModelId) -> bool {
        let is_unopened = self.shelf.candidate(&id.name).is_some_and(|candidate| candidate.if_open().is_none());
        is_unopened || self.open_model_with_hash(id).is_some()
    }

    /// Blocks if the model has yet to be opened. It may be any of the catalog's, chosen or not.
    pub(super) fn model_with_hash(&self, id: &ModelId) -> Result<&Arc<Model>> {
        if let Some(candidate) = self.shelf.candidate(&id.name).filter(|_| self.open_model_with_hash(id).is_none()) {
            candidate.open().map_err(unavailable)?;
        }
        self.open_model_with_hash(id).ok_or_else(|| {
            Code::ModelMissing.because(format!(
                "the model {} with hash {} is not loaded; start the server with that --model",
                id.name, id.hash
            ))
        })
    }

    /// Keeps a model, and a version of it, in memory for a request.
    pub(super) async fn lease(&self, model: &Arc<Model>, version: Option<&VersionRecord>) -> Result<Lease<'_>> {
        self.memory.lease(self.wanted([model], version)).await
    }

    /// A model that can never be loaded is better refused at the start than at its first request.
    pub(super) fn check_named_models_fit(&self) -> Result<()> {
        self.shelf.named().iter().try_for_each(|model| self.memory.check_fits(&self.wanted([model], None)))
    }

    fn wanted<'a>(
        &self,
        models: impl IntoIterator<Item = &'a Arc<Model>>,
        versions: impl IntoIterator<Item = &'a VersionRecord>,
    ) -> Wanted {
        let mut wanted = Wanted::beside(self.shelf.open_models().map(|model| model.bytes_when_open()).sum());
        for model in models {
            wanted.add(Item::Model(model.clone()), model.bytes_when_loaded(self.settings.threads));
        }
        for version in versions {
            wanted.add(
                Item::Version(version.id.clone(), OnceLock::new()),
                version.weights_bytes * BYTES_PER_STORED_BYTE + PAGE_SLACK,
            );
        }
        wanted
    }
}

fn unavailable(error: anyhow::Error) -> Error {
    Code::ModelUnavailable.because(format!("{error:#}"))
}

/// A version's model may be loaded, but for other pairs than it once was.
pub(super) fn check_serves(model: &Model, pair: Pair) -> Result<()> {
    if model.pairs().contains(&pair) {
        return Ok(());
    }
    Err(Code::UnsupportedPair.because(format!(
        "the version's model {} is not loaded for {pair}; add that pair to its --model",
        model.name()
    )))
}
