//! The languages, in the forms of both versions of the API.

use axum::Json;
use serde_json::{Value, json};

use super::code;
use crate::{
    api::compat::{call::Call, parameters::required},
    service::{Result, Service},
    text::{Lang, english_name},
};

/// The clients refuse these languages as a target unless a region is named.
const REGIONS: [(&str, &str, &str); 4] =
    [("en", "GB", "British"), ("en", "US", "American"), ("pt", "BR", "Brazilian"), ("pt", "PT", "European")];

struct Language {
    lang: Lang,
    /// Such as `-GB`, or empty.
    region: String,
    name: String,
    is_source: bool,
    is_target: bool,
}

pub async fn version_2(mut call: Call) -> Result<Json<Vec<Value>>> {
    let of_targets = call.parameters.choice("type", &[("source", false), ("target", true)])?.unwrap_or(false);
    let chosen = all(&call.service, true).filter(|it| if of_targets { it.is_target } else { it.is_source });
    let view = |Language { lang, region, name, .. }| json!({"language": code(lang) + &region, "name": name, "supports_formality": false});
    Ok(Json(chosen.map(view).collect()))
}

pub async fn version_3(mut call: Call) -> Result<Json<Vec<Value>>> {
    let with_regions = call.parameters.choice("resource", &[("translate_text", true), ("glossary", false)])?;
    let view = |Language { lang, region, name, is_source, is_target }| {
        json!({
            "lang": format!("{lang}{region}"),
            "name": name,
            "status": "stable",
            "usable_as_source": is_source,
            "usable_as_target": is_target,
            "features": {"glossary": {"status": "stable"}, "tag_handling": {"status": "stable"}},
        })
    };
    Ok(Json(all(&call.service, required("resource", with_regions)?).map(view).collect()))
}

/// `with_regions` makes a language's regional forms the targets, in its place.
fn all(service: &Service, with_regions: bool) -> impl Iterator<Item = Language> {
    service.served_languages().into_iter().flat_map(move |lang| {
        let is_source = service.served_pairs().any(|pair| pair.source == lang);
        let is_target = service.served_pairs().any(|pair| pair.target == lang);
        let name = english_name(lang);
        let regions = REGIONS.iter().filter(|(of, ..)| with_regions && is_target && *of == lang.as_str());
        let regional = |(_, region, variety): &(&str, &str, &str)| {
            let (region, name) = (format!("-{region}"), format!("{name} ({variety})"));
            Language { lang, region, name, is_source: false, is_target: true }
        };
        let mut forms: Vec<_> = regions.map(regional).collect();
        let is_target = is_target && forms.is_empty();
        forms.insert(0, Language { lang, region: String::new(), name, is_source, is_target });
        forms
    })
}
