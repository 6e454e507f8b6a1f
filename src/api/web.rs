//! Serves the web page. It needs no key, since it holds nothing of the users' and is where they enter one.

use axum::{
    Router,
    http::{Uri, header},
    response::{Html, IntoResponse, Response},
    routing::get,
};

use super::{App, unknown_route};
use crate::web;

/// Only the page's own files may run, and the browser refuses to turn any string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub fn routes() -> Router<App> {
    Router::new().route("/", get(page)).route("/assets/{*path}", get(asset))
}

async fn page() -> impl IntoResponse {
    ([(header::CACHE_CONTROL, "no-cache"), (header::CONTENT_SECURITY_POLICY, POLICY)], Html(web::page()))
}

async fn asset(uri: Uri) -> Response {
    let Some(asset) = web::asset(uri.path()) else { return unknown_route(uri).await.into_response() };
    let headers = [(header::CONTENT_TYPE, asset.content_type), (header::CACHE_CONTROL, "max-age=31536000, immutable")];
    (headers, asset.content).into_response()
}
