//! The only way for a handler to reach the service: together with the rights of the request's key.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, header, request::Parts},
};

use super::App;
use crate::service::{Access, Code, Error, Result, Service};

/// Long enough for any start that downloads nothing, so that a client need not wait for `/ready`.
const WAIT_FOR_MODELS: Duration = Duration::from_secs(10);
const SCHEMES: [&str; 2] = ["Bearer", "DeepL-Auth-Key"];

/// A caller with any key.
pub struct Translating(pub Arc<Service>, pub Access);

/// A caller whose key may manage.
pub struct Managing(pub Arc<Service>, pub Access);

pub fn not_ready() -> Error {
    Code::NotReady.because("the models, or a replica's state from its bucket, are still loading; try again in a moment")
}

impl Translating {
    /// Waits for the models. `parameter` is a key that came elsewhere than in the `Authorization` header.
    pub async fn of(app: &App, headers: &HeaderMap, parameter: Option<&str>) -> Result<Self> {
        let mut service = app.service.clone();
        let loaded = tokio::time::timeout(WAIT_FOR_MODELS, service.wait_for(Option::is_some)).await;
        let service = loaded.ok().and_then(|loaded| loaded.ok()?.clone()).ok_or_else(not_ready)?;
        let access = service.authenticate(secret(headers).or(parameter))?;
        Ok(Self(service, access))
    }
}

fn secret(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)).then(|| secret.trim())
}

impl FromRequestParts<App> for Translating {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        Self::of(app, &parts.headers, None).await
    }
}

impl FromRequestParts<App> for Managing {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let Translating(service, access) = Translating::from_request_parts(parts, app).await?;
        if parts.method.is_safe() { service.check_primary() } else { service.check_writable() }?;
        access.check_manages()?;
        Ok(Self(service, access))
    }
}
