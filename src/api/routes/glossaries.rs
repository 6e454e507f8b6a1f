use axum::{
    Json,
    extract::Request,
    http::{StatusCode, header},
    response::IntoResponse,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::created_if;
use crate::{
    api::{
        App,
        auth::Managing,
        body,
        extract::{Path, Query},
    },
    service::{GlossaryOptions, GlossarySummary, PairFilter, Result, SpoolKind},
    text::GlossaryFormat,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(put_glossary, get_glossary, delete_glossary))
}

/// Set a domain's glossary for a pair
///
/// The file is CSV, TSV or JSON, as the raw body or in a form. It creates the domain if that is new.
#[utoipa::path(
    put, path = "/v1/domains/{domain}/glossary", tag = "domains", params(("domain" = String, Path), GlossaryOptions),
    request_body(content = String, content_type = "text/plain", example = "side effect,Nebenwirkung"),
    responses(
        (status = CREATED, description = "The new glossary", body = GlossarySummary),
        (status = OK, description = "It replaced another", body = GlossarySummary),
    )
)]
async fn put_glossary(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(options): Query<GlossaryOptions>,
    request: Request,
) -> Result<(StatusCode, Json<GlossarySummary>)> {
    service.check_glossary(&access, &domain, &options)?;
    let spool = body::spool(&service, SpoolKind::Glossary, request).await?;
    let (summary, is_new) =
        service.on_files(move |service| service.put_glossary(&access, &domain, &options, &spool)).await?;
    Ok((created_if(is_new), Json(summary)))
}

/// Download a domain's glossary for a pair
#[utoipa::path(
    get, path = "/v1/domains/{domain}/glossary", tag = "domains", params(("domain" = String, Path), GlossaryOptions),
    responses((status = OK, description = "The terms and their translations", content(
        (std::collections::BTreeMap<String, String> = "application/json"),
        (String = "text/csv"),
        (String = "text/tab-separated-values"),
    )))
)]
async fn get_glossary(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(options): Query<GlossaryOptions>,
) -> Result<impl IntoResponse> {
    let format = options.format.unwrap_or(GlossaryFormat::Json);
    let content_type = match format {
        GlossaryFormat::Json => "application/json",
        GlossaryFormat::Csv => "text/csv; charset=utf-8",
        GlossaryFormat::Tsv => "text/tab-separated-values; charset=utf-8",
    };
    let file = service.blocking(move |service| service.glossary_file(&access, &domain, options.pair, format)).await?;
    Ok(([(header::CONTENT_TYPE, content_type)], file))
}

/// Delete a domain's glossary for a pair
#[utoipa::path(
    delete, path = "/v1/domains/{domain}/glossary", tag = "domains",
    params(("domain" = String, Path), ("pair" = Option<String>, Query, description = "Needed unless the domain has just one")),
    responses((status = OK, description = "What was deleted", body = GlossarySummary))
)]
async fn delete_glossary(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(filter): Query<PairFilter>,
) -> Result<Json<GlossarySummary>> {
    service.blocking(move |service| service.delete_glossary(&access, &domain, filter.pair)).await.map(Json)
}
