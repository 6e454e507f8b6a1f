use axum::{Json, extract::Request, http::StatusCode, response::Response};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{NoFilter, NoQuery, created_if};
use crate::{
    api::{
        App,
        auth::Managing,
        body,
        extract::{ListQuery, Path, Query},
        spec::{Binary, FileForm},
    },
    service::{Corpus, DeleteOptions, Deleted, Page, Paging, Result, SpoolKind, UploadOptions, Uploaded},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(upload, list_corpora))
        .routes(routes!(get_corpus, delete_corpus))
        .routes(routes!(get_corpus_text))
}

/// Upload text to a domain
///
/// It creates the domain if need be, and queues a job for the domain's pairs that contain the text's language.
#[utoipa::path(
    post, path = "/v1/domains/{domain}/corpora", tag = "domains", params(("domain" = String, Path), UploadOptions),
    request_body(
        description = "A file as the body, with any content type, or files in a form",
        content((FileForm = "multipart/form-data"), (Binary = "application/octet-stream"))
    ),
    responses(
        (status = CREATED, description = "The text is stored", body = Uploaded),
        (status = OK, description = "The same text was uploaded before", body = Uploaded),
    )
)]
async fn upload(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    Query(options): Query<UploadOptions>,
    request: Request,
) -> Result<(StatusCode, Json<Uploaded>)> {
    service.check_upload(&access, &domain, &options)?;
    let spool = body::spool(&service, SpoolKind::Upload, request).await?;
    let name = domain.clone();
    let uploaded =
        service.on_files_of(&name, move |service| service.upload(&access, &domain, &options, &spool)).await?;
    Ok((created_if(uploaded.is_new), Json(uploaded)))
}

/// List a domain's corpora, oldest first
#[utoipa::path(
    get, path = "/v1/domains/{domain}/corpora", tag = "domains", params(("domain" = String, Path), Paging),
    responses((status = OK, description = "A page of corpora", body = Page<Corpus>))
)]
async fn list_corpora(
    Managing(service, access): Managing,
    Path(domain): Path<String>,
    ListQuery(_none, paging): ListQuery<NoFilter>,
) -> Result<Json<Page<Corpus>>> {
    service.corpora(&access, &domain, &paging).map(Json)
}

/// Get a corpus
#[utoipa::path(
    get, path = "/v1/domains/{domain}/corpora/{id}", tag = "domains",
    params(("domain" = String, Path), ("id" = String, Path)),
    responses((status = OK, description = "The corpus", body = Corpus))
)]
async fn get_corpus(
    Managing(service, access): Managing,
    Path((domain, id)): Path<(String, String)>,
    _: NoQuery,
) -> Result<Json<Corpus>> {
    service.corpus(&access, &domain, &id).map(Json)
}

/// Get the sentences that a corpus kept
#[utoipa::path(
    get, path = "/v1/domains/{domain}/corpora/{id}/text", tag = "domains",
    params(("domain" = String, Path), ("id" = String, Path)),
    responses((status = OK, description = "One sentence a line", body = String, content_type = "text/plain"))
)]
async fn get_corpus_text(
    Managing(service, access): Managing,
    Path((domain, id)): Path<(String, String)>,
    _: NoQuery,
) -> Result<Response> {
    let text = service.blocking(move |service| service.corpus_text(&access, &domain, &id)).await?;
    body::file(text, "text/plain; charset=utf-8")
}

/// Delete a corpus and its text
#[utoipa::path(
    delete, path = "/v1/domains/{domain}/corpora/{id}", tag = "domains",
    params(("domain" = String, Path), ("id" = String, Path), DeleteOptions),
    responses((status = OK, description = "What else it affected", body = Deleted))
)]
async fn delete_corpus(
    Managing(service, access): Managing,
    Path((domain, id)): Path<(String, String)>,
    Query(options): Query<DeleteOptions>,
) -> Result<Json<Deleted>> {
    service.blocking(move |service| service.delete_corpus(&access, &domain, &id, options)).await.map(Json)
}
