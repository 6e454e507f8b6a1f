//! The handlers. Their doc comments are the spec's descriptions.

mod corpora;
mod domains;
mod glossaries;
mod jobs;
mod keys;
mod server;
mod translation;
mod versions;

use axum::http::StatusCode;
use utoipa_axum::router::OpenApiRouter;

use super::{App, extract::Query};

pub fn all() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(translation::routes())
        .merge(domains::routes())
        .merge(corpora::routes())
        .merge(glossaries::routes())
        .merge(jobs::routes())
        .merge(versions::routes())
        .merge(keys::routes())
        .merge(server::routes())
}

/// The filter of a list that has none.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct NoFilter {}

/// Refuses the query of a route that reads none, where it would be silently ignored.
type NoQuery = Query<NoFilter>;

fn created_if(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}
