use axum::Json;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::NoQuery;
use crate::{
    api::{App, auth::Translating, extract::JsonBody},
    service::{Models, Result, TranslateRequest, Translations},
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(translate)).routes(routes!(list_models))
}

/// Translate a text or a list of texts
#[utoipa::path(
    post, path = "/v1/translate", tag = "translation", request_body = TranslateRequest,
    responses((status = OK, description = "One translation for each text", body = Translations))
)]
async fn translate(
    Translating(service, access): Translating,
    _: NoQuery,
    JsonBody(request): JsonBody<TranslateRequest>,
) -> Result<Json<Translations>> {
    service.translate(&access, request).await.map(Json)
}

/// List the models and their pairs
#[utoipa::path(
    get, path = "/v1/models", tag = "translation",
    responses((status = OK, description = "The models", body = Models))
)]
async fn list_models(Translating(service, _): Translating, _: NoQuery) -> Json<Models> {
    Json(service.models())
}
