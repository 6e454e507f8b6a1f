//! `/v2/translate` and its options.

use std::sync::Arc;

use axum::Json;
use serde::Serialize;

use super::code;
use crate::{
    api::compat::{
        call::Call,
        parameters::{Parameters, invalid},
    },
    service::{Result, TranslateRequest, Translation},
    translate::{Format, Splitting, TagRules},
};

const QUALITY_BEAM: usize = 4;
const SPLITTINGS: [(&str, Splitting); 3] =
    [("0", Splitting::Never), ("1", Splitting::PunctuationAndLines), ("nonewlines", Splitting::Punctuation)];
/// Whether each asks for quality.
const MODEL_TYPES: [(&str, bool); 3] =
    [("latency_optimized", false), ("quality_optimized", true), ("prefer_quality_optimized", true)];

#[derive(Serialize)]
pub struct Reply {
    translations: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    text: String,
    detected_source_language: String,
    billed_characters: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    model_type_used: Option<&'static str>,
}

pub async fn translate(mut call: Call) -> Result<Json<Reply>> {
    let texts = call.parameters.texts("text")?;
    if texts.is_empty() {
        return Err(invalid("text", "is missing"));
    }
    let lengths: Vec<_> = texts.iter().map(|text| text.chars().count()).collect();
    let request = read_request(&mut call, texts)?;
    let model_type_used = request.beam.map(|beam| if beam > 1 { "quality_optimized" } else { "latency_optimized" });

    let item = |(Translation { text, source, .. }, billed_characters)| Item {
        text,
        detected_source_language: code(source),
        billed_characters,
        model_type_used,
    };
    Ok(Json(Reply { translations: call.translate(request).await?.into_iter().zip(lengths).map(item).collect() }))
}

fn read_request(call: &mut Call, texts: Vec<String>) -> Result<TranslateRequest> {
    let (source, target) = (call.source("source_lang")?, call.target("target_lang")?);
    let (plain, widest_beam) = (call.request(texts, source, target), QUALITY_BEAM.min(call.service.limits().beam));
    let parameters = &mut call.parameters;
    parameters.unpack("customizations")?;
    skip_harmless(parameters)?;
    let glossaries = ["glossary_id", "glossary_ids", "customizations.glossary_ids"].map(|name| parameters.names(name));
    Ok(TranslateRequest {
        format: parameters.choice("tag_handling", &[("html", Format::Html), ("xml", Format::Xml)])?,
        tags: Arc::new(read_tag_rules(parameters)?),
        splitting: parameters.choice("split_sentences", &SPLITTINGS)?,
        beam: parameters.choice("model_type", &MODEL_TYPES)?.map(|quality| if quality { widest_beam } else { 1 }),
        named_glossaries: glossaries.into_iter().collect::<Result<Vec<_>>>()?.concat(),
        ..plain
    })
}

fn read_tag_rules(parameters: &mut Parameters) -> Result<TagRules> {
    Ok(TagRules {
        ignore: parameters.names("ignore_tags")?,
        splitting: parameters.names("splitting_tags")?,
        non_splitting: parameters.names("non_splitting_tags")?,
        outline_detection: parameters.flag("outline_detection")?.unwrap_or(true),
    })
}

/// Options that ask for what happens anyway, or that the protocol lets a server pass over.
fn skip_harmless(parameters: &mut Parameters) -> Result<()> {
    for name in ["preserve_formatting", "show_billed_characters", "enable_beta_languages"] {
        parameters.flag(name)?;
    }
    parameters.choice("formality", &[("default", ()), ("prefer_more", ()), ("prefer_less", ())])?;
    parameters.choice("tag_handling_version", &[("v1", ()), ("v2", ())])?;
    parameters.choice("customizations.on_no_match", &[("fail", ())])?;
    Ok(())
}
