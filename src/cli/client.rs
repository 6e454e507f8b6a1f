//! Requests to a server's API.

use std::{io::Write, time::Duration};

use anyhow::{Context, Result};
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::{Method, RequestBuilder, Response, Url, header::RETRY_AFTER, redirect::Policy};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use tokio::time::{Instant, sleep};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};

use super::exit::Exit;
use crate::service::{Code, Page};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a request is repeated while the server is starting or sheds load.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    http: reqwest::Client,
    url: Url,
    key: Option<String>,
}

/// The ways to send a request. Each fails unless the server agrees to it.
pub trait Ask: Sized {
    async fn reply(self) -> Result<Response>;

    async fn ask<T: DeserializeOwned>(self) -> Result<T> {
        let body = self.reply().await?.bytes().await.map_err(broken)?;
        serde_json::from_slice(&body).context("cannot read the reply; is the server Parlance, and of this release?")
    }

    async fn download(self, mut to: impl Write) -> Result<()> {
        let mut reply = self.reply().await?;
        while let Some(chunk) = reply.chunk().await.map_err(broken)? {
            to.write_all(&chunk)?;
        }
        Ok(())
    }

    /// The data of server-sent events, each of which is one line.
    async fn events<T: DeserializeOwned>(self) -> Result<impl Stream<Item = Result<T>>> {
        let bytes = self.reply().await?.bytes_stream().map_err(std::io::Error::other);
        let lines = FramedRead::new(StreamReader::new(bytes), LinesCodec::new());
        Ok(lines.filter_map(async |line| match line {
            Ok(line) => Some(serde_json::from_str(line.strip_prefix("data:")?).map_err(Into::into)),
            Err(error) => Some(Err(broken(error))),
        }))
    }
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

impl Client {
    pub fn new(url: &str, key: Option<&str>) -> Result<Self> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Exit::Usage.because("usage", "write --url as http://localhost:8080"))?;
        let key = key.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned);
        if !key.iter().flat_map(|key| key.bytes()).all(|byte| byte.is_ascii_graphic()) {
            return Err(Exit::NotAllowed.because("invalid_key", "the API key holds a space or an odd character"));
        }
        // A proxy named in the environment, or the target of a redirect, would see the user's text.
        let http = reqwest::Client::builder().no_proxy().redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT);
        Ok(Self { http: http.build()?, url, key })
    }

    /// `path` is what follows `/v1`.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP address has a path").pop_if_empty().push("v1").extend(path);
        self.key.iter().fold(self.http.request(method, url), RequestBuilder::bearer_auth)
    }

    pub fn get(&self, path: &[&str]) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &[&str]) -> RequestBuilder {
        self.request(Method::POST, path)
    }

    pub fn delete(&self, path: &[&str]) -> RequestBuilder {
        self.request(Method::DELETE, path)
    }
}

/// The items of every page of a list.
pub async fn all_pages<T: DeserializeOwned>(request: impl Fn() -> RequestBuilder) -> Result<Vec<T>> {
    let (mut items, mut after) = (Vec::new(), None);
    loop {
        let page: Page<T> = request().query(&[("after", after)]).ask().await?;
        items.extend(page.items);
        after = page.next;
        if after.is_none() {
            return Ok(items);
        }
    }
}

impl Ask for RequestBuilder {
    async fn reply(mut self) -> Result<Response> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let again = self.try_clone();
            let reply = self.send().await.map_err(unreachable)?;
            if reply.status().is_success() {
                return Ok(reply);
            }
            let wait = retry_after(&reply).filter(|&wait| Instant::now() + wait < deadline);
            let Some((again, wait)) = again.zip(wait) else { return Err(refusal(reply).await) };
            sleep(wait).await;
            self = again;
        }
    }
}

fn retry_after(reply: &Response) -> Option<Duration> {
    let seconds: u16 = reply.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds.into()))
}

async fn refusal(reply: Response) -> anyhow::Error {
    let (status, server) = (reply.status(), reply.url().origin().ascii_serialization());
    let exit = Exit::of_status(status.as_u16());
    match reply.json().await {
        Ok(Problem { code, .. }) if json!(Code::MissingKey) == code => {
            exit.because(&code, format!("{server} needs a key; set PARLANCE_API_KEY"))
        }
        Ok(Problem { code, detail }) => exit.because(&code, detail),
        Err(_) => Exit::Unavailable.because("unreachable", format!("{server} answers {status}, and not as Parlance")),
    }
}

fn unreachable(error: reqwest::Error) -> anyhow::Error {
    let server = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let error = anyhow::Error::from(error);
    Exit::Unavailable.because("unreachable", format!("cannot reach {server}: {}", error.root_cause()))
}

fn broken(error: impl Into<anyhow::Error>) -> anyhow::Error {
    let detail = format!("the reply broke off ({}); see the server's log", error.into().root_cause());
    Exit::Unavailable.because("unreachable", detail)
}
