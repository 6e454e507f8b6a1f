//! What a request has in either protocol: a key, a domain, parameters and languages.

use std::{collections::HashMap, sync::Arc};

use axum::extract::{FromRequest, FromRequestParts, Request};

use super::parameters::{Parameters, invalid, required};
use crate::{
    api::{App, auth::Translating, buffered::read_body, extract::Path},
    service::{Access, Error, Result, Service, Texts, TranslateRequest, Translation},
    text::Lang,
};

/// Besides the `Authorization` header: LibreTranslate's, and that of older DeepL clients.
const KEY_PARAMETERS: [&str; 2] = ["api_key", "auth_key"];
/// Every model that has Chinese writes it in simplified characters.
const TRADITIONAL_CHINESE: [&str; 4] = ["zt", "zh-hant", "zh-tw", "zh-hk"];

pub struct Call {
    pub service: Arc<Service>,
    pub access: Access,
    /// The base URL's, or else the key's if it has just one.
    pub domain: Option<String>,
    pub parameters: Parameters,
    /// The path's `{id}`, or empty.
    pub id: String,
}

impl FromRequest<App> for Call {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let Path(mut path) = Path::<HashMap<String, String>>::from_request_parts(&mut parts, app).await?;
        let body = read_body(Request::from_parts(parts.clone(), body), app).await?;
        let mut parameters = Parameters::read(&parts, body).await?;

        let [first, second] = KEY_PARAMETERS.map(|name| parameters.one(name));
        let Translating(service, access) = Translating::of(app, &parts.headers, first?.or(second?).as_deref()).await?;
        let domain = path.remove("domain").or_else(|| access.only_domain().map(str::to_owned));
        domain.iter().try_for_each(|domain| service.check_domain_exists(&access, domain))?;
        Ok(Self { service, access, domain, parameters, id: path.remove("id").unwrap_or_default() })
    }
}

impl Call {
    /// `None` asks for detection.
    pub fn source(&mut self, name: &str) -> Result<Option<Lang>> {
        let code = self.parameters.one(name)?.filter(|code| !code.eq_ignore_ascii_case("auto"));
        code.map(|code| language(name, &code)).transpose()
    }

    pub fn target(&mut self, name: &str) -> Result<Lang> {
        let code = required(name, self.parameters.one(name)?)?;
        if TRADITIONAL_CHINESE.iter().any(|known| known.eq_ignore_ascii_case(&code)) {
            return Err(invalid(name, "cannot be Traditional Chinese, which no model here writes"));
        }
        language(name, &code)
    }

    /// A request with no options, for the call's domain.
    pub fn request(&self, texts: Vec<String>, source: Option<Lang>, target: Lang) -> TranslateRequest {
        TranslateRequest { source, domain: self.domain.clone(), ..TranslateRequest::new(Texts::Many(texts), target) }
    }

    /// Refuses the parameters that are left. Both protocols return a text unchanged that needs no translating.
    pub async fn translate(&self, request: TranslateRequest) -> Result<Vec<Translation>> {
        self.parameters.finish()?;
        if request.source == Some(request.target) {
            let unchanged =
                |text| Translation { text, source: request.target, model: None, version: None, into_english: None };
            return Ok(Vec::from(request.text).into_iter().map(unchanged).collect());
        }
        Ok(self.service.translate(&self.access, request).await?.translations)
    }
}

fn language(name: &str, code: &str) -> Result<Lang> {
    let code = match code {
        "pb" => "pt",
        "zt" => "zh",
        other => other,
    };
    code.parse().map_err(|error| invalid(name, format!("is wrong: {error}")))
}
