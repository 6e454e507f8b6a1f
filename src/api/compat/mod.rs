//! Other translators' protocols, so that their clients work unchanged.

mod call;
mod deepl;
mod libre;
mod parameters;

use axum::{
    Json, Router,
    http::{StatusCode, header},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::any,
};
use serde_json::{Value, json};

use super::App;
use crate::service::{Code, Error};

pub fn routes() -> Router<App> {
    let deepl = deepl::routes().layer(map_response(async |response| {
        restate(response, |error| json!({"message": error.detail, "code": error.code}))
    }));
    let libre =
        libre::routes().layer(map_response(async |response| restate(response, |error| json!({"error": error.detail}))));
    let both = deepl.merge(libre);
    both.clone().nest("/domains/{domain}", both).route("/domains/v2/{*rest}", any(missing_slash))
}

/// Before its version 2, DeepL's Python client drops the last segment of a URL that does not end in a slash.
async fn missing_slash() -> Error {
    Code::UnknownRoute.because("end the server's URL with a slash, as in /domains/medical/")
}

/// Gives a problem document the protocol's own shape, and one of the few statuses that its clients know.
fn restate(mut response: Response, shape: fn(&Error) -> Value) -> Response {
    let Some(error) = response.extensions_mut().remove::<Error>() else { return response };
    let status = match response.status() {
        StatusCode::UNAUTHORIZED => StatusCode::FORBIDDEN,
        StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => StatusCode::BAD_REQUEST,
        other => other,
    };
    let retry_after = response.headers_mut().remove(header::RETRY_AFTER).map(|value| [(header::RETRY_AFTER, value)]);
    (status, retry_after, Json(shape(&error))).into_response()
}
