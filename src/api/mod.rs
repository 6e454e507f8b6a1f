//! The HTTP interface: it turns requests into calls on the [`Service`], and decides nothing itself.

mod auth;
mod body;
mod buffered;
mod compat;
mod extract;
mod guard;
mod observe;
mod problem;
mod routes;
mod spec;
mod web;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{Method, Uri, header},
    middleware,
    response::{IntoResponse, Response},
    serve::ListenerExt,
};
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use observe::Metrics;
pub use spec::spec;

use crate::service::{BodyRoom, Code, Error, Limits, Service};

/// What every handler can reach.
#[derive(Clone)]
pub struct App {
    /// `None` while the models load.
    pub service: watch::Receiver<Option<Arc<Service>>>,
    pub limits: Limits,
    /// Whether every request needs a key from the start, so that it may come from anywhere.
    pub requires_key: bool,
    pub metrics: Arc<Metrics>,
}

/// Answers requests until `stopping` is cancelled, and then finishes those that have begun.
pub async fn serve(listener: TcpListener, app: App, stopping: CancellationToken) -> std::io::Result<()> {
    let listener = listener.tap_io(|connection| {
        // It fails only on a connection that is already gone.
        connection.set_nodelay(true).ok();
    });
    axum::serve(listener, router(app).into_make_service()).with_graceful_shutdown(stopping.cancelled_owned()).await
}

fn router(app: App) -> Router {
    // By default the browser would send the spec's address to a validator on the internet.
    let docs = SwaggerUi::new("/docs").url("/openapi.json", spec()).config(Config::default().validator_url("none"));
    Router::from(routes::all())
        .merge(compat::routes())
        .merge(docs)
        .merge(web::routes())
        .fallback(unknown_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(app.limits.request_bytes))
        .layer(middleware::from_fn_with_state(BodyRoom::new(&app.limits), buffered::hold_room))
        .layer(middleware::from_fn_with_state(app.requires_key, guard::admit))
        .layer(CatchPanicLayer::custom(|_| Error::panicked().into_response()))
        .layer(middleware::map_response(forbid_sniffing))
        .layer(middleware::from_fn_with_state(app.metrics.clone(), observe::observe))
        .with_state(app)
}

/// Replies hold users' text, which a browser must never take for a page or a script.
async fn forbid_sniffing(response: Response) -> impl IntoResponse {
    ([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], response)
}

async fn unknown_route(uri: Uri) -> Error {
    Code::UnknownRoute.because(format!("there is nothing at {}; /docs lists the routes", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Error {
    Code::MethodNotAllowed.because(format!("{} does not take {method}; see the Allow header", uri.path()))
}
