//! Choosing by hand which version answers for a domain and pair.

use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    Access, Code, Domain, Result, Service, Version, listed,
    records::{DomainPair, DomainRecord},
};
use crate::text::Pair;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PairFilter {
    /// Only this pair, instead of all the domain's.
    pub pair: Option<Pair>,
}

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ActivationFilter {
    /// Only for this domain, instead of all the version's.
    pub domain: Option<String>,
    /// Only for this pair, instead of all the version's.
    pub pair: Option<Pair>,
}

impl PairFilter {
    pub(super) fn apply(&self, domain: &DomainRecord) -> Result<Vec<DomainPair>> {
        let goal = |pair| DomainPair { domain: domain.name.clone(), pair };
        match self.pair {
            None => Ok(domain.pairs.keys().copied().map(goal).collect()),
            Some(pair) if domain.pairs.contains_key(&pair) => Ok(vec![goal(pair)]),
            Some(pair) => Err(Code::UnsupportedPair.because(format!(
                "the domain {} has no pair {pair}; look at the domain to see its pairs",
                domain.name
            ))),
        }
    }
}

impl ActivationFilter {
    fn admits(&self, goal: &DomainPair) -> bool {
        self.domain.as_ref().is_none_or(|domain| *domain == goal.domain)
            && self.pair.is_none_or(|pair| pair == goal.pair)
    }
}

impl Service {
    /// Activates a version, whatever the gate said of it, and pins it.
    pub fn activate(&self, access: &Access, id: &str, filter: &ActivationFilter) -> Result<Version> {
        // A version that cannot load is never switched to.
        self.load_adapter(access.version(&self.snapshot(), id)?)?;
        self.change(|state| {
            let version = access.version(state, id)?.clone();
            if !version.goals.iter().any(|goal| filter.admits(goal)) {
                return Err(Code::VersionMismatch.because(format!("{id} serves only {}", listed(&version.goals))));
            }
            for goal in version.goals.iter().filter(|goal| filter.admits(goal)) {
                let pair = state.pair_mut(goal);
                pair.activate(&version.id);
                pair.pinned = true;
            }
            Ok(())
        })?;
        self.version(access, id)
    }

    /// Steps back to what was active before, in the end to the plain model, and pins it.
    pub fn roll_back(&self, access: &Access, domain: &str, filter: &PairFilter) -> Result<Domain> {
        self.change(|state| {
            let mut goals = filter.apply(access.domain(state, domain)?)?;
            goals.retain(|goal| state.active_version(domain, goal.pair).is_some());
            if goals.is_empty() {
                return Err(Code::NothingToRollBack.because(format!("the plain model already answers for {domain}")));
            }
            for goal in &goals {
                let pair = state.pair_mut(goal);
                pair.step_back();
                pair.pinned = true;
            }
            Ok(Domain::of(access, state, state.domain(domain)?))
        })
    }
}
