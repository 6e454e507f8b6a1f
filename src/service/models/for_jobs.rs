//! Whether a job's models can be trained, and the memory for it.

use std::sync::Arc;

use super::memory::{Item, Lease, Wanted};
use crate::{
    adapt::{Recipe, Trains, memory_needed},
    model::Model,
    service::{
        Code, Result, Service,
        records::{JobRecord, ModelId, State, VersionRecord},
    },
    text::Pair,
};

/// The model that back-translates for a job, with its version unless it is plain.
type BackTranslator<'a> = (&'a Arc<Model>, Option<&'a VersionRecord>);

impl Service {
    /// Refuses a job that could never start. A pair whose model has yet to be chosen is checked only when it starts.
    pub(in crate::service) fn check_can_train(
        &self,
        pair: Pair,
        recipe: &Recipe,
        parent: Option<&VersionRecord>,
    ) -> Result<()> {
        let Ok(model) = self.model_for(pair) else { return Ok(()) };
        let parent = parent.filter(|parent| parent.is_for(&ModelId::of(model)));
        let recipe = parent.map_or_else(|| recipe.clone(), |parent| parent.continued_by(recipe));
        let back_translator = self.plain_back_translator(pair).map(|model| (model, None));
        self.memory.check_fits(&self.wanted_to_train(model, back_translator.as_slice(), parent.as_slice(), &recipe)?)
    }

    /// A job may score or train its back-translator, which a model that only translates does not allow.
    pub(in crate::service) fn plain_back_translator(&self, pair: Pair) -> Option<&Arc<Model>> {
        self.model_for(pair.reversed()).ok().filter(|model| model.ensure_adaptable().is_ok())
    }

    /// Keeps the models and versions of a job's next task in memory, with room to train. It waits for requests that are
    /// in the way.
    pub(in crate::service) fn lease_for_task(
        &self,
        state: &State,
        job: &JobRecord,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<Lease<'_>> {
        let task = &job.tasks[0];
        let model = self.model_with_hash(&task.model)?;
        let ids = task.goals.iter().flat_map(|fixed| [&fixed.back_translator, &fixed.active]);
        let versions = ids.chain([&task.from_version]).flatten().map(|id| state.version(id).map(Arc::as_ref));
        let versions = versions.collect::<Result<Vec<_>>>()?;
        let mut back_translators = Vec::new();
        for fixed in &task.goals {
            let version = fixed.back_translator.as_ref().and_then(|id| state.versions.get(id)).map(Arc::as_ref);
            back_translators.extend(self.reverse_model(state, fixed)?.map(|model| (model, version)));
        }
        loop {
            let wanted = self.wanted_to_train(model, &back_translators, &versions, &job.task_recipe(state))?;
            let lease = self.memory.lease(wanted);
            match tokio::runtime::Handle::current().block_on(lease) {
                Err(error) if error.code == Code::MemoryBusy && !is_cancelled() => {}
                lease => return lease,
            }
        }
    }

    fn wanted_to_train(
        &self,
        model: &Arc<Model>,
        back_translators: &[BackTranslator],
        versions: &[&VersionRecord],
        recipe: &Recipe,
    ) -> Result<Wanted> {
        model.ensure_adaptable().map_err(|error| Code::NotAdaptable.because(error))?;
        let mut models: Vec<_> = back_translators.iter().map(|&(other, _)| other).chain([model]).collect();
        models.sort_by_key(|model| model.hash());
        models.dedup_by_key(|model| model.hash());
        let (threads, trains_all) = (self.settings.threads, recipe.stages.iter().any(|it| it.trains != Trains::Model));
        let to_train = |trained: &Arc<Model>| {
            let own = back_translators.iter().filter(|(other, _)| trains_all && other.hash() == trained.hash());
            let continued = own.filter_map(|(_, version)| version.map(|version| version.continued_by(recipe)));
            let needed = |recipe: &Recipe| memory_needed(trained, recipe, threads) as u64;
            continued.map(|recipe| needed(&recipe)).fold(needed(recipe), u64::max)
        };
        let trained = models.iter().copied().filter(|other| trains_all || other.hash() == model.hash());
        let training: u64 = trained.map(to_train).sum();
        // The job translates on workers of its own, which share only the packed weights with those that serve.
        let translating: u64 = models.iter().map(|model| threads as u64 * model.bytes_for_each_worker()).sum();
        let mut wanted = self.wanted(models, versions.iter().copied());
        wanted.add(Item::Training, training + translating);
        Ok(wanted)
    }
}
