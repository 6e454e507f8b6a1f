//! Choosing each pair's model from the catalog, once for a data folder.

use std::sync::Arc;

use anyhow::Context;

use super::shelf::Candidate;
use crate::{
    model::{CATALOG, Model, is_withheld},
    service::{
        Code, Duty, Result, Service, listed,
        records::{ChoiceRecord, DomainPair, ModelId, PassedOver, State},
    },
    text::Pair,
    translate::Options,
};

impl Service {
    /// As [`Self::model_for`], but a pair that has no model yet gets one. That is a change, so never call it in one.
    pub(in crate::service) fn choose_model(&self, pair: Pair) -> Result<&Arc<Model>> {
        let is_unchosen = || self.snapshot().choice(pair).is_none();
        if self.candidates_for(pair).next().is_some() && is_unchosen() {
            if self.settings.duty == Duty::Replica {
                let detail = format!("the primary has chosen no model for {pair} yet; translate that pair there once");
                return Err(Code::NotPrimary.because(detail));
            }
            let turn = self.choosing.lock().entry(pair).or_default().clone();
            let _turn = turn.lock();
            if is_unchosen() {
                self.keep(self.first_that_works(pair, &[])?)?;
            }
        }
        self.model_for(pair)
    }

    /// Those that a job trains, and those that back-translate for it, which it can do without.
    pub(in crate::service) fn choose_models_for<'a>(&self, goals: impl Iterator<Item = &'a DomainPair>) -> Result<()> {
        for pair in goals.map(|goal| goal.pair).filter(|&pair| self.serves(pair)) {
            self.choose_model(pair)?;
            if let Some(Err(error)) = self.serves(pair.reversed()).then(|| self.choose_model(pair.reversed())) {
                tracing::warn!("{pair} has nothing to back-translate with: {error}");
            }
        }
        Ok(())
    }

    /// A first start gets a few models, and fails if it gets none. A later one waits for no network.
    pub fn start_choosing(self: &Arc<Self>) -> Result<()> {
        if self.shelf.candidates().is_empty() || self.settings.duty == Duty::Replica {
            return Ok(());
        }
        let state = self.snapshot();
        if state.choices.iter().next().is_some() {
            state.choices.iter().for_each(|choice| announce(choice));
            let service = self.clone();
            tokio::task::spawn_blocking(move || state.choices.iter().for_each(|choice| service.reconsider(choice)));
            return Ok(());
        }
        let errors: Vec<_> = CATALOG.first_pairs.iter().filter_map(|&pair| self.choose_model(pair).err()).collect();
        if errors.len() == CATALOG.first_pairs.len() {
            return Err(errors[0].clone());
        }
        errors.iter().for_each(|error| tracing::warn!("{error}"));
        Ok(())
    }

    fn candidates_for(&self, pair: Pair) -> impl Iterator<Item = &Candidate> {
        self.shelf.candidates().iter().filter(move |candidate| candidate.entry.pairs.contains(&pair))
    }

    /// Does not ask again for the models that `earlier` passed over for good.
    fn first_that_works(&self, pair: Pair, earlier: &[PassedOver]) -> Result<ChoiceRecord> {
        let mut passed_over = Vec::new();
        for candidate in self.candidates_for(pair) {
            let settled = earlier.iter().find(|known| known.for_good && known.name == candidate.entry.name);
            match settled.map_or_else(|| self.try_out(candidate, pair), |known| Err(known.clone())) {
                Ok(model) => return Ok(ChoiceRecord { pair, model, passed_over }),
                Err(failure) => passed_over.push(failure),
            }
        }
        Err(Code::ModelUnavailable.because(format!(
            "none of the catalog's models for {pair} can be had: {}; try again later, or start the server with --model",
            reasons(&passed_over)
        )))
    }

    fn try_out(&self, candidate: &Candidate, pair: Pair) -> Result<ModelId, PassedOver> {
        let pass_over = |reason, for_good| PassedOver { name: candidate.entry.name.clone(), reason, for_good };
        let failed = |error: anyhow::Error| pass_over(format!("{error:#}"), is_withheld(&error));
        let check = CATALOG.check(pair).context("the catalog has no check for this pair").map_err(failed)?;
        let model = candidate.open().map_err(failed)?;
        let translation = self.translate_plainly(model, pair, check.sentence).map_err(failed)?;
        if check.is_passed_by(&translation) {
            return Ok(ModelId::of(model));
        }
        Err(pass_over(format!("it translates {:?} as {translation:?}", check.sentence), true))
    }

    fn translate_plainly(&self, model: &Arc<Model>, pair: Pair, sentence: &str) -> anyhow::Result<String> {
        let _lease = tokio::runtime::Handle::current().block_on(self.lease(model, None))?;
        let options = Options::new(model.clone(), pair);
        Ok(self.translator.translate_blocking(vec![sentence.into()], &options, None)?.concat())
    }

    fn keep(&self, choice: ChoiceRecord) -> Result<()> {
        announce(&choice);
        self.change(|state| {
            state.choices.put(choice);
            Ok(())
        })
    }

    /// Tries the better models that were only out of reach, unless something already builds on the one in use.
    fn reconsider(&self, old: &ChoiceRecord) {
        if !old.is_provisional() {
            return;
        }
        let result = ensure_unused(&self.snapshot(), old).and_then(|()| {
            let new = self.first_that_works(old.pair, &old.passed_over)?;
            // A model that has served is not given up for a worse one because it failed just now.
            if new.passed_over.len() <= old.passed_over.len() {
                self.change(|state| ensure_unused(state, old).map(|()| state.choices.put(new.clone())))?;
                announce(&new);
            }
            Ok(())
        });
        if let Err(error) = result {
            tracing::warn!("{} stays with {}: {error}", old.pair, old.model.name);
        }
    }
}

fn ensure_unused(state: &State, choice: &ChoiceRecord) -> Result<()> {
    let versions = state.versions.iter().filter(|version| version.is_for(&choice.model));
    let versions = versions.map(|version| (&*version.id, &version.goals));
    let jobs = state.unfinished_jobs().filter(|job| job.started_at.is_some()).map(|job| (&*job.id, &job.goals));
    let users: Vec<_> =
        versions.chain(jobs).filter(|(_, goals)| goals.iter().any(|it| it.pair == choice.pair)).collect();
    if users.is_empty() {
        return Ok(());
    }
    let ids = listed(users.iter().map(|(id, _)| id));
    Err(Code::InUse.because(format!("it is the model of {ids}; delete those and restart to try for a better one")))
}

fn announce(choice: &ChoiceRecord) {
    let ChoiceRecord { pair, model: ModelId { name, .. }, passed_over } = choice;
    if passed_over.is_empty() {
        tracing::info!("{pair} uses {name}, the catalog's first choice");
    } else if choice.is_provisional() {
        tracing::warn!("{pair} uses {name} for now, in place of {}; each start tries again", reasons(passed_over));
    } else {
        tracing::info!("{pair} uses {name}, in place of {}", reasons(passed_over));
    }
}

fn reasons(passed_over: &[PassedOver]) -> String {
    listed(passed_over.iter().map(|PassedOver { name, reason, .. }| format!("{name} ({reason})")))
}
