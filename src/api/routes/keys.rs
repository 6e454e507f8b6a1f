use axum::{
    Json,
    http::{StatusCode, header},
    response::IntoResponse,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{NoFilter, NoQuery};
use crate::{
    api::{
        App,
        auth::Managing,
        extract::{JsonBody, ListQuery, Path},
    },
    service::{Key, KeyRequest, NewKey, Page, Paging, Result},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(create_key, list_keys)).routes(routes!(get_key, delete_key))
}

/// Make a key
///
/// From the first key on, every request needs one.
#[utoipa::path(
    post, path = "/v1/keys", tag = "keys", request_body = KeyRequest,
    responses((status = CREATED, description = "The key, with its secret", body = NewKey))
)]
async fn create_key(
    Managing(service, access): Managing,
    _: NoQuery,
    JsonBody(request): JsonBody<KeyRequest>,
) -> Result<impl IntoResponse> {
    let key = service.blocking(move |service| service.create_key(&access, request)).await?;
    Ok((StatusCode::CREATED, [(header::CACHE_CONTROL, "no-store")], Json(key)))
}

/// List the keys, oldest first
#[utoipa::path(
    get, path = "/v1/keys", tag = "keys", params(Paging),
    responses((status = OK, description = "A page of keys, without their secrets", body = Page<Key>))
)]
async fn list_keys(
    Managing(service, access): Managing,
    ListQuery(_none, paging): ListQuery<NoFilter>,
) -> Result<Json<Page<Key>>> {
    service.keys(&access, &paging).map(Json)
}

/// Get a key
#[utoipa::path(
    get, path = "/v1/keys/{id}", tag = "keys", params(("id" = String, Path)),
    responses((status = OK, description = "The key, without its secret", body = Key))
)]
async fn get_key(Managing(service, access): Managing, Path(id): Path<String>, _: NoQuery) -> Result<Json<Key>> {
    service.key(&access, &id).map(Json)
}

/// Delete a key
///
/// Requests still need a key after the last one is deleted.
#[utoipa::path(
    delete, path = "/v1/keys/{id}", tag = "keys", params(("id" = String, Path)),
    responses((status = OK, description = "The deleted key", body = Key))
)]
async fn delete_key(Managing(service, access): Managing, Path(id): Path<String>, _: NoQuery) -> Result<Json<Key>> {
    service.blocking(move |service| service.delete_key(&access, &id)).await.map(Json)
}
