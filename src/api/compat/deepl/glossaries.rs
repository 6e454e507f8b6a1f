//! `/v2/glossaries`.

use std::collections::BTreeSet;

use axum::{
    Json, Router,
    http::{StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use serde_json::{Value, json};

use crate::{
    api::{
        App,
        compat::{call::Call, parameters::required},
    },
    service::{NamedGlossary, Result},
    text::{Glossary, GlossaryFormat, Pair},
};

const FORMATS: [(&str, GlossaryFormat); 2] = [("tsv", GlossaryFormat::Tsv), ("csv", GlossaryFormat::Csv)];

pub fn routes() -> Router<App> {
    Router::new()
        .route("/v2/glossary-language-pairs", get(pairs))
        .route("/v2/glossaries", get(list).post(create))
        .route("/v2/glossaries/{id}", get(read).delete(delete))
        .route("/v2/glossaries/{id}/entries", get(entries))
}

fn view(glossary: NamedGlossary) -> Value {
    json!({
        "glossary_id": glossary.id,
        "name": glossary.name,
        "ready": glossary.entries.is_some(),
        "source_lang": glossary.pair.source,
        "target_lang": glossary.pair.target,
        // The Python client fails on a time without a fraction.
        "creation_time": format!("{:.3}", glossary.created_at),
        "entry_count": glossary.entries.unwrap_or(0),
    })
}

async fn pairs(call: Call) -> Json<Value> {
    let pairs = call.service.translated_pairs().collect::<BTreeSet<_>>().into_iter();
    let pairs: Vec<_> = pairs.map(|pair| json!({"source_lang": pair.source, "target_lang": pair.target})).collect();
    Json(json!({"supported_languages": pairs}))
}

async fn create(mut call: Call) -> Result<(StatusCode, Json<Value>)> {
    let pair =
        Pair { source: required("source_lang", call.source("source_lang")?)?, target: call.target("target_lang")? };
    let Call { service, access, domain, mut parameters, .. } = call;
    let name = required("name", parameters.one("name")?)?;
    let entries = required("entries", parameters.one("entries")?)?;
    let format = parameters.choice("entries_format", &FORMATS)?.unwrap_or(GlossaryFormat::Tsv);
    parameters.finish()?;
    let created = service.blocking(move |service| {
        let terms = Glossary::parse(entries.as_bytes(), Some(format), pair)?;
        service.create_named_glossary(&access, domain, name, pair, terms)
    });
    Ok((StatusCode::CREATED, Json(view(created.await?))))
}

async fn list(call: Call) -> Json<Value> {
    let glossaries = call.service.named_glossaries(&call.access, call.domain.as_deref());
    Json(json!({"glossaries": glossaries.into_iter().map(view).collect::<Value>()}))
}

async fn read(call: Call) -> Result<Json<Value>> {
    call.service.named_glossary(&call.access, call.domain.as_deref(), &call.id).map(view).map(Json)
}

async fn entries(call: Call) -> Result<impl IntoResponse> {
    let terms = call.service.named_glossary_terms(&call.access, call.domain.as_deref(), &call.id)?;
    let rows: Vec<_> = terms.entries().map(|(source, target)| format!("{source}\t{target}")).collect();
    Ok(([(header::CONTENT_TYPE, "text/tab-separated-values; charset=utf-8")], rows.join("\n")))
}

async fn delete(Call { service, access, domain, id, .. }: Call) -> Result<StatusCode> {
    service.blocking(move |service| service.delete_named_glossary(&access, domain.as_deref(), &id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
