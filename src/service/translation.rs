//! Deciding what translates each text of a request. This is the hot path: once a model is loaded, it reads only memory.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Access, Code, Error, Result, Service,
    admission::Ticket,
    models::check_serves,
    records::{State, VersionId},
    route::{Asked, Route, Sources, Step, terms_to_keep},
};
use crate::{
    model::Model,
    text::{Glossary, Lang, Pair},
    translate::{Allowance, Format, MarkupError, Options, Refusal, Splitting, TagRules},
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(examples(json!({"text": "The patient has a fever.", "target": "de"})))]
pub struct TranslateRequest {
    pub text: Texts,
    pub target: Lang,
    /// Detected for each text if left out.
    pub source: Option<Lang>,
    /// Use this domain's active version, or the plain model while it has none.
    pub domain: Option<String>,
    /// Use this version, active or not.
    pub version: Option<String>,
    /// The width of the search.
    #[schema(minimum = 1, default = 1)]
    pub beam: Option<usize>,
    pub format: Option<Format>,
    /// Terms and the translations that they must get. They come before those of the domain's glossary.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub glossary: Option<Arc<Glossary>>,
    /// For other protocols, which have such options.
    #[serde(skip)]
    pub tags: Arc<TagRules>,
    #[serde(skip)]
    pub splitting: Option<Splitting>,
    /// Their ids. They come between `glossary` and the domain's.
    #[serde(skip)]
    pub named_glossaries: Vec<String>,
}

/// Each text may hold any number of sentences.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Translations {
    /// In the order of the request's texts.
    pub translations: Vec<Translation>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Translation {
    pub text: String,
    pub source: Lang,
    /// Null if the text was already in the target language, and so is unchanged.
    pub model: Option<String>,
    /// Null if the plain model answered.
    pub version: Option<VersionId>,
    /// Only if the text went through English: what took it there. `model` and `version` are of the step from English.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub into_english: Option<Weights>,
}

/// What translated one step.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Weights {
    pub model: String,
    /// Null if the plain model answered.
    pub version: Option<VersionId>,
}

/// The texts in one language, and where each stands in the request.
#[derive(Default)]
struct Group {
    positions: Vec<usize>,
    texts: Vec<String>,
}

impl From<Texts> for Vec<String> {
    fn from(texts: Texts) -> Self {
        match texts {
            Texts::One(text) => vec![text],
            Texts::Many(texts) => texts,
        }
    }
}

impl TranslateRequest {
    /// With no options.
    pub fn new(text: Texts, target: Lang) -> Self {
        Self {
            text,
            target,
            source: None,
            domain: None,
            version: None,
            beam: None,
            format: None,
            glossary: None,
            tags: Arc::default(),
            splitting: None,
            named_glossaries: Vec::new(),
        }
    }

    fn beam(&self) -> usize {
        self.beam.unwrap_or(1)
    }

    /// The request's own terms are for its whole way, and never for a step through English.
    fn glossaries(&self, state: &State, pair: Pair) -> Result<Vec<Arc<Glossary>>> {
        let named = self.named_glossaries_for(state, pair).map(|stored| stored.terms().cloned());
        self.glossary.iter().cloned().map(Ok).chain(named).chain(self.domain_glossary(state, pair)).collect()
    }

    fn domain_glossary(&self, state: &State, pair: Pair) -> Option<Result<Arc<Glossary>>> {
        Some(state.domains.get(self.domain.as_ref()?)?.glossaries.get(&pair)?.terms().cloned())
    }

    fn apply_to(&self, options: Options) -> Options {
        let (format, tags) = (self.format.unwrap_or_default(), self.tags.clone());
        Options { beam: self.beam(), format, tags, splitting: self.splitting, ..options }
    }
}

fn translation_failed(error: anyhow::Error) -> Error {
    match error.downcast::<MarkupError>() {
        Ok(error) => Code::MalformedMarkup.because(error),
        Err(error) => error.downcast::<Refusal>().map_or_else(Error::from, Error::from),
    }
}

impl Service {
    pub async fn translate(self: &Arc<Self>, access: &Access, mut request: TranslateRequest) -> Result<Translations> {
        let TranslateRequest { target, .. } = request;
        let texts = Vec::from(std::mem::replace(&mut request.text, Texts::Many(Vec::new())));
        self.check_limits(texts.len(), request.beam())?;

        let state = self.snapshot();
        let asked = Asked::of(access, &state, request.domain.as_deref(), request.version.as_deref())?;
        request.check_named_glossaries(access, &state)?;
        let ticket = self.admission.enter(&texts)?;
        let characters = texts.iter().map(|text| text.chars().count()).sum();
        let groups = match request.source {
            Some(source) if source == target => {
                return Err(Code::UnsupportedPair.because(format!("source and target are both {target}")));
            }
            Some(source) => BTreeMap::from([(source, Group { positions: (0..texts.len()).collect(), texts })]),
            None => {
                let sources = self.sources_into(target, &asked)?;
                let allowance = ticket.allowance.clone();
                let texts = texts.into_iter().take_while(move |_| !allowance.is_abandoned());
                self.blocking(move |_| Ok(group_by_language(texts, &sources))).await?
            }
        };

        let work = groups.into_iter().map(|(source, group)| {
            self.translate_group(group, Pair { source, target }, &asked, &state, &request, &ticket)
        });
        let mut translated: Vec<_> = try_join_all(work).await?.into_iter().flatten().collect();
        self.usage.add(access, characters);
        translated.sort_by_key(|(position, _)| *position);
        Ok(Translations { translations: translated.into_iter().map(|(_, translation)| translation).collect() })
    }

    fn check_limits(&self, texts: usize, beam: usize) -> Result<()> {
        let limits = &self.settings.limits;
        if texts > limits.texts {
            let detail = format!("{texts} texts are over the limit of {}; send them in several requests", limits.texts);
            return Err(Code::TooManyTexts.because(detail));
        }
        if !(1..=limits.beam).contains(&beam) {
            return Err(Code::InvalidField.because(format!("beam must be from 1 to {}", limits.beam)));
        }
        Ok(())
    }

    async fn translate_group(
        self: &Arc<Self>,
        group: Group,
        pair: Pair,
        asked: &Asked<'_>,
        state: &State,
        request: &TranslateRequest,
        ticket: &Ticket,
    ) -> Result<impl Iterator<Item = (usize, Translation)>> {
        // Only the first step counts the sentences.
        let mut allowance = Some(ticket.allowance.clone());
        let (mut texts, mut into_english, mut last) = (group.texts, None, None);
        if pair.source != pair.target {
            let Route { into_english: first_step, last: last_step } = self.route(pair, asked)?;
            let mut glossaries = request.glossaries(state, pair)?;
            if let Some(first_step) = first_step {
                let [first, second];
                (texts, [first, second]) = self.split_glossaries(texts, glossaries).await?;
                let with_own = |shared: Vec<_>, step: Step| -> Result<Vec<_>> {
                    shared.into_iter().map(Ok).chain(request.domain_glossary(state, step.pair)).collect()
                };
                into_english = Some(
                    self.take_step(&mut texts, first_step, with_own(first, first_step)?, request, allowance.take())
                        .await?,
                );
                glossaries = with_own(second, last_step)?;
            }
            last = Some(self.take_step(&mut texts, last_step, glossaries, request, allowance).await?);
        }
        let (model, version) = last.map_or((None, None), |last| (Some(last.model), last.version));
        let translation = move |text| Translation {
            text,
            source: pair.source,
            model: model.clone(),
            version: version.clone(),
            into_english: into_english.clone(),
        };
        Ok(group.positions.into_iter().zip(texts.into_iter().map(translation)))
    }

    /// What a whole pair's glossaries become in each of its two steps. The texts come back unchanged.
    async fn split_glossaries(
        self: &Arc<Self>,
        texts: Vec<String>,
        glossaries: Vec<Arc<Glossary>>,
    ) -> Result<(Vec<String>, [Vec<Arc<Glossary>>; 2])> {
        if glossaries.is_empty() {
            return Ok((texts, Default::default()));
        }
        self.blocking(move |_| {
            let kept = Arc::new(terms_to_keep(&texts, &glossaries)?);
            Ok((texts, [glossaries, vec![kept]]))
        })
        .await
    }

    /// Replaces the texts by their translations.
    async fn take_step(
        self: &Arc<Self>,
        texts: &mut Vec<String>,
        step: Step<'_>,
        glossaries: Vec<Arc<Glossary>>,
        request: &TranslateRequest,
        allowance: Option<Arc<Allowance>>,
    ) -> Result<Weights> {
        let model = self.model_of_step(step).await?;
        let _lease = self.lease(&model, step.version.map(Arc::as_ref)).await?;
        let mut adapter = step.version.and_then(|version| self.memory.adapter(&version.id));
        if let Some(version) = step.version.filter(|_| adapter.is_none()).cloned() {
            adapter = Some(self.blocking(move |service| service.load_adapter(&version)).await?);
        }
        let weights = Weights { model: model.name().to_owned(), version: step.version.map(|it| it.id.clone()) };
        let options = request.apply_to(Options { adapter, glossaries, allowance, ..Options::new(model, step.pair) });
        *texts = self.translator.translate(std::mem::take(texts), options).await.map_err(translation_failed)?;
        Ok(weights)
    }

    async fn model_of_step(self: &Arc<Self>, Step { pair, version }: Step<'_>) -> Result<Arc<Model>> {
        let open = match version {
            Some(version) => self.open_model_with_hash(&version.lineage.model),
            None => self.open_model_for(pair),
        };
        let model = match (open, version.cloned()) {
            (Some(model), _) => model.clone(),
            (None, Some(version)) => self.blocking(move |service| service.model_of(&version).cloned()).await?,
            (None, None) => self.blocking(move |service| service.choose_model(pair).cloned()).await?,
        };
        check_serves(&model, pair).map(|()| model)
    }
}

/// Texts that are already in the target language make a group too, and so do those that cannot be translated.
fn group_by_language(texts: impl Iterator<Item = String>, sources: &Sources) -> BTreeMap<Lang, Group> {
    let mut groups = BTreeMap::<Lang, Group>::new();
    for (position, text) in texts.enumerate() {
        let group = groups.entry(sources.language_of(&text)).or_default();
        group.positions.push(position);
        group.texts.push(text);
    }
    groups
}
