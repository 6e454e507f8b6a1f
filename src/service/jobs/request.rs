//! Queueing jobs, by request or after an upload.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    adapt::{Plan, Recipe, RecipeError, Start},
    service::{
        Access, Code, Error, Job, JobState, Result, Service, listed,
        records::{CorpusId, DomainPair, GENERAL, JobRecord, JobSettings, State, VersionRecord},
    },
    text::Pair,
};

pub const MAX_BUDGET_SECONDS: u32 = 7 * 24 * 3600;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"domains": ["medical"], "pairs": ["en-de"]})))]
pub struct JobRequest {
    /// Several domains are trained together, into one version.
    #[schema(value_type = Vec<String>, min_items = 1)]
    pub domains: BTreeSet<String>,
    /// By default, each domain's own.
    #[schema(value_type = Option<Vec<Pair>>, min_items = 1)]
    pub pairs: Option<BTreeSet<Pair>>,
    /// A built-in recipe's name, or a recipe of your own as an object or as TOML text.
    pub recipe: Option<Value>,
    /// For each domain and pair. By default, the server's `--budget-seconds`.
    #[schema(minimum = 1, maximum = 604800)]
    pub budget_seconds: Option<u32>,
    /// Train only on these uploads, of the job's domains and of `general`.
    #[schema(value_type = Option<Vec<String>>)]
    pub corpora: Option<BTreeSet<String>>,
    /// Go on from this version's weights, instead of from the plain model.
    pub from_version: Option<String>,
    #[schema(default = 0)]
    pub seed: Option<u64>,
    /// A version's `lineage.plan`, to follow in place of the budget. With the same text, recipe and seed, it gives that
    /// version again.
    pub plan: Option<Plan>,
    /// False leaves the version inactive even if it passes the gate.
    #[schema(default = true)]
    pub activate: Option<bool>,
}

impl Service {
    pub fn create_job(&self, access: &Access, request: &JobRequest) -> Result<Job> {
        request.domains.iter().try_for_each(|domain| access.check_domain(domain))?;
        let settings = self.settings_asked_for(request)?;
        // Opening a model takes too long for a change, so the models are checked on a draft.
        let state = self.snapshot();
        self.check_models(&state, &self.draft_job(access, &state, request, settings.clone())?)?;
        self.change(|state| {
            let job = self.draft_job(access, state, request, settings)?;
            self.check_room(state)?;
            for goal in &job.goals {
                state.pair_mut(goal);
            }
            Ok(self.put_job(state, job))
        })
    }

    /// Those that do not depend on what is stored.
    fn settings_asked_for(&self, request: &JobRequest) -> Result<JobSettings> {
        let defaults = JobSettings::with_budget(request.budget_seconds.unwrap_or(self.settings.budget_seconds));
        if !(1..=MAX_BUDGET_SECONDS).contains(&defaults.budget_seconds) {
            return Err(Code::InvalidField.because(format!("budget_seconds must be from 1 to {MAX_BUDGET_SECONDS}")));
        }
        let recipe =
            request.recipe.as_ref().map(|recipe| parse_recipe(recipe, self.limits().recipe_bytes)).transpose()?;
        if request.from_version.is_some() && recipe.as_ref().is_some_and(|recipe| recipe.start == Start::Random) {
            return Err(
                Code::InvalidField.because("a recipe that starts from random weights cannot go on from a version")
            );
        }
        Ok(JobSettings {
            recipe: recipe.unwrap_or(defaults.recipe),
            seed: request.seed.unwrap_or(defaults.seed),
            plan: request.plan.clone(),
            activate: request.activate.unwrap_or(defaults.activate),
            ..defaults
        })
    }

    fn draft_job(
        &self,
        access: &Access,
        state: &State,
        request: &JobRequest,
        mut settings: JobSettings,
    ) -> Result<JobRecord> {
        let asked_for = self.goals_asked_for(state, request)?;
        settings.only_corpora = request.corpora.as_ref().map(|ids| find_corpora(state, request, ids)).transpose()?;
        let goals = goals_with_text(state, request, &settings, asked_for)?;
        if let Some(id) = &request.from_version {
            let parent = access.version(state, id)?;
            if !parent.stays_within(&goals) {
                let cause =
                    format!("serves {}; domains stay apart, so the job must name them all", listed(&parent.goals));
                return Err(unfit_parent(parent, &cause));
            }
            settings.from_version = Some(parent.id.clone());
        }
        Ok(JobRecord::new(goals, settings))
    }

    fn check_models(&self, state: &State, job: &JobRecord) -> Result<()> {
        let parent = job.settings.from_version.as_ref().map(|id| state.version(id)).transpose()?.map(Arc::as_ref);
        if let Some(parent) = parent {
            let model = self.model_of(parent)?;
            if !job.goals.iter().any(|goal| self.model_for(goal.pair).is_ok_and(|own| own.hash() == model.hash())) {
                let cause = format!("belongs to the model {}, and that serves none of the job's pairs", model.name());
                return Err(unfit_parent(parent, &cause));
            }
        }
        job.goals.iter().try_for_each(|goal| self.check_can_train(goal.pair, &job.settings.recipe, parent))
    }

    /// Adds `pairs` to the domain's waiting automatic job, or to a new one, and starts its quiet period anew.
    pub(in crate::service) fn queue_automatic_job(
        &self,
        state: &mut State,
        domain: &str,
        pairs: Vec<Pair>,
    ) -> Result<Option<Job>> {
        let settings = JobSettings::with_budget(self.settings.budget_seconds);
        let mut goals: Vec<_> = pairs.into_iter().map(|pair| DomainPair { domain: domain.to_owned(), pair }).collect();
        goals.retain(|goal| self.serves(goal.pair) && settings.can_adapt(state, goal));
        if goals.is_empty() {
            return Ok(None);
        }
        // A domain has at most one of these, so they need no room in the queue, and no upload fails for lack of it.
        let waiting =
            state.unfinished_jobs().find(|job| job.automatic && job.started_at.is_none() && job.has_domain(domain));
        let mut job = match waiting {
            Some(job) => JobRecord::clone(job),
            None => JobRecord { automatic: true, ..JobRecord::new(Vec::new(), settings) },
        };
        goals.retain(|goal| !job.goals.contains(goal));
        job.goals.extend(goals);
        job.not_before = Some(Timestamp::now() + self.settings.quiet_period);
        Ok(Some(self.put_job(state, job)))
    }

    fn put_job(&self, state: &mut State, job: JobRecord) -> Job {
        let view = self.view_job(state, &job);
        job.goals.iter().for_each(|goal| state.forget_old_jobs(&goal.domain));
        state.jobs.put(job);
        view
    }

    fn check_room(&self, state: &State) -> Result<()> {
        let limit = self.settings.limits.queued_jobs;
        if state.jobs.iter().filter(|job| job.state == JobState::Queued && !job.automatic).count() < limit {
            return Ok(());
        }
        Err(Code::QueueFull.because(format!("the queue is at its limit of {limit} jobs; wait, or cancel some")))
    }

    fn goals_asked_for(&self, state: &State, request: &JobRequest) -> Result<Vec<DomainPair>> {
        if request.domains.is_empty() || request.pairs.as_ref().is_some_and(BTreeSet::is_empty) {
            return Err(Code::InvalidField.because("domains and pairs must each name at least one"));
        }
        if request.domains.contains(GENERAL) {
            return Err(Code::InvalidField.because("general is never adapted to; jobs read it without being asked"));
        }
        let mut goals = Vec::new();
        for name in &request.domains {
            let own_pairs = state.domain(name)?.pairs.keys().copied().collect();
            for pair in request.pairs.clone().unwrap_or(own_pairs) {
                self.check_served(pair)?;
                goals.push(DomainPair { domain: name.clone(), pair });
            }
        }
        Ok(goals)
    }
}

fn unfit_parent(parent: &VersionRecord, cause: &str) -> Error {
    Code::VersionMismatch.because(format!("the job cannot go on from {}, which {cause}", parent.id))
}

fn parse_recipe(value: &Value, max_bytes: usize) -> Result<Recipe> {
    let invalid = |error: RecipeError| Code::InvalidRecipe.because(error);
    if value.to_string().len() > max_bytes {
        return Err(invalid(RecipeError::Invalid(format!(
            "it is over the limit of {max_bytes} bytes (--max-recipe-kb)"
        ))));
    }
    let recipe = match value {
        Value::String(toml) if toml.contains('=') => Recipe::from_toml(toml),
        Value::String(name) => Recipe::named(name),
        object => Recipe::deserialize(object).map_err(|error| RecipeError::Invalid(error.to_string())),
    };
    recipe.and_then(|recipe| recipe.validate().map(|()| recipe)).map_err(invalid)
}

fn find_corpora(state: &State, request: &JobRequest, ids: &BTreeSet<String>) -> Result<BTreeSet<CorpusId>> {
    let find = |id: &String| {
        let mut domains = request.domains.iter().map(String::as_str).chain([GENERAL]);
        let corpus = domains.find_map(|domain| state.corpus(domain, id).ok());
        let unknown =
            || Code::UnknownCorpus.because(format!("neither the job's domains nor general have a corpus {id:?}"));
        corpus.map(|corpus| corpus.id.clone()).ok_or_else(unknown)
    };
    ids.iter().map(find).collect()
}

/// Not every domain needs text for every pair, but each domain and each pair that the request names needs some.
fn goals_with_text(
    state: &State,
    request: &JobRequest,
    settings: &JobSettings,
    asked_for: Vec<DomainPair>,
) -> Result<Vec<DomainPair>> {
    let goals: Vec<_> = asked_for.into_iter().filter(|goal| settings.can_adapt(state, goal)).collect();
    let nothing = |what: String| -> Error {
        let among = if request.corpora.is_some() { " among the corpora named" } else { "" };
        Code::NothingToAdapt.because(format!("there is no in-domain training text{among} for {what}"))
    };
    if let Some(pair) = request.pairs.iter().flatten().find(|pair| !goals.iter().any(|goal| goal.pair == **pair)) {
        return Err(nothing(format!("{pair}; upload some in {} or {}", pair.target, pair.source)));
    }
    if let Some(domain) = request.domains.iter().find(|domain| !goals.iter().any(|goal| goal.domain == **domain)) {
        return Err(nothing(format!("the domain {domain}; upload some in a language of the job's pairs")));
    }
    Ok(goals)
}
