//! The known models, from `models/catalog.toml`.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::{Deserialize, Serialize};

use super::ModelSource;
use crate::text::{Lang, Pair};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    /// The pairs whose models a first start gets.
    pub first_pairs: Vec<Pair>,
    /// The languages that a short text is taken for, even before their models are in use.
    pub usual_languages: Vec<Lang>,
    model: Vec<CatalogEntry>,
    language: BTreeMap<Lang, Language>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CatalogEntry {
    pub name: String,
    pub pairs: Vec<Pair>,
    pub licence: Licence,
    #[serde(default)]
    named_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
pub enum Licence {
    #[serde(rename = "Apache-2.0")]
    Apache,
    #[serde(rename = "CC-BY-4.0")]
    Attribution,
    #[serde(rename = "CC-BY-NC-4.0")]
    NonCommercial,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Language {
    sentence: String,
    stems: Vec<String>,
}

/// A sentence that any working model of a pair gets right.
pub struct Check<'a> {
    pub sentence: &'a str,
    stems: &'a [String],
}

pub static CATALOG: LazyLock<Catalog> =
    LazyLock::new(|| toml::from_str(include_str!("../../models/catalog.toml")).expect("the catalog is valid"));

impl Catalog {
    /// The models that a server may take unasked, best first.
    pub fn defaults(&self) -> impl Iterator<Item = &CatalogEntry> {
        self.model.iter().filter(|entry| !entry.named_only && entry.licence != Licence::NonCommercial)
    }

    pub fn entry(&self, name: &str) -> Option<&CatalogEntry> {
        self.model.iter().find(|entry| entry.name == name)
    }

    /// The pair that text in `lang` adapts, unless the user names another.
    pub fn pair_into(&self, lang: Lang) -> Option<Pair> {
        self.model.iter().flat_map(|entry| &entry.pairs).copied().find(|pair| pair.target == lang)
    }

    pub fn check(&self, pair: Pair) -> Option<Check<'_>> {
        let (source, target) = (self.language.get(&pair.source)?, self.language.get(&pair.target)?);
        Some(Check { sentence: &source.sentence, stems: &target.stems })
    }
}

impl CatalogEntry {
    pub fn source(&self) -> ModelSource {
        ModelSource::named(&self.name)
    }
}

impl Check<'_> {
    pub fn is_passed_by(&self, translation: &str) -> bool {
        let translation = translation.to_lowercase();
        self.stems.iter().all(|stem| translation.contains(stem))
    }
}
