use axum::{
    Json,
    extract::Request,
    http::{StatusCode, header},
    response::IntoResponse,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{NoQuery, created_if};
use crate::{
    api::{
        App,
        auth::Managing,
        body,
        extract::{ListQuery, Path, Query},
        spec::{Binary, FileForm},
    },
    service::{
        ActivationFilter, DeleteOptions, Deleted, DownloadOptions, Page, Paging, Result, Selection, SpoolKind, Version,
        VersionFilter,
    },
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_versions, import_version))
        .routes(routes!(get_version, delete_version))
        .routes(routes!(get_selection))
        .routes(routes!(download_version))
        .routes(routes!(activate_version))
}

/// List the versions, newest first
#[utoipa::path(
    get, path = "/v1/versions", tag = "versions", params(VersionFilter, Paging),
    responses((status = OK, description = "A page of versions, without their samples", body = Page<Version>))
)]
async fn list_versions(
    Managing(service, access): Managing,
    ListQuery(filter, paging): ListQuery<VersionFilter>,
) -> Result<Json<Page<Version>>> {
    service.versions(&access, &filter, &paging).map(Json)
}

/// Import a bundle from another server
///
/// The version keeps its id, and is not activated.
#[utoipa::path(
    post, path = "/v1/versions", tag = "versions",
    request_body(content((FileForm = "multipart/form-data"), (Binary = "application/zip"))),
    responses(
        (status = CREATED, description = "The imported version", body = Version),
        (status = OK, description = "The server already has this version", body = Version),
    )
)]
async fn import_version(
    Managing(service, access): Managing,
    _: NoQuery,
    request: Request,
) -> Result<(StatusCode, Json<Version>)> {
    let spool = body::spool(&service, SpoolKind::Upload, request).await?;
    let imported = service.on_files(move |service| service.import(&access, &spool)).await?;
    Ok((created_if(imported.is_new), Json(imported.version)))
}

/// Get a version, with its lineage and report
#[utoipa::path(
    get, path = "/v1/versions/{id}", tag = "versions", params(("id" = String, Path)),
    responses((status = OK, description = "The version", body = Version))
)]
async fn get_version(Managing(service, access): Managing, Path(id): Path<String>, _: NoQuery) -> Result<Json<Version>> {
    service.blocking(move |service| service.version(&access, &id)).await.map(Json)
}

/// Get the general sentences that were selected as pseudo in-domain text
#[utoipa::path(
    get, path = "/v1/versions/{id}/selection", tag = "versions", params(("id" = String, Path)),
    responses((status = OK, description = "The sentences, best first", body = Selection))
)]
async fn get_selection(
    Managing(service, access): Managing,
    Path(id): Path<String>,
    _: NoQuery,
) -> Result<Json<Selection>> {
    service.blocking(move |service| service.selection(&access, &id)).await.map(Json)
}

/// Delete a version
#[utoipa::path(
    delete, path = "/v1/versions/{id}", tag = "versions", params(("id" = String, Path), DeleteOptions),
    responses((status = OK, description = "What else it affected", body = Deleted))
)]
async fn delete_version(
    Managing(service, access): Managing,
    Path(id): Path<String>,
    Query(options): Query<DeleteOptions>,
) -> Result<Json<Deleted>> {
    service.blocking(move |service| service.delete_version(&access, &id, options)).await.map(Json)
}

/// Download a version
#[utoipa::path(
    get, path = "/v1/versions/{id}/download", tag = "versions", params(("id" = String, Path), DownloadOptions),
    responses((status = OK, description = "A zip file", body = Binary, content_type = "application/zip"))
)]
async fn download_version(
    Managing(service, access): Managing,
    Path(id): Path<String>,
    Query(options): Query<DownloadOptions>,
) -> Result<impl IntoResponse> {
    let disposition = format!("attachment; filename=\"{id}.zip\"");
    let zip = service.on_files(move |service| service.download(&access, &id, options.format)).await?;
    Ok(([(header::CONTENT_DISPOSITION, disposition)], body::file(zip, "application/zip")?))
}

/// Activate a version
///
/// It does so whatever the gate's verdict, and pins the choice.
#[utoipa::path(
    post, path = "/v1/versions/{id}/activate", tag = "versions", params(("id" = String, Path), ActivationFilter),
    responses((status = OK, description = "The version, now active", body = Version))
)]
async fn activate_version(
    Managing(service, access): Managing,
    Path(id): Path<String>,
    Query(filter): Query<ActivationFilter>,
) -> Result<Json<Version>> {
    service.blocking(move |service| service.activate(&access, &id, &filter)).await.map(Json)
}
