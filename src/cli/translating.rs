//! Translating any number of texts, in requests that keep a server busy and stay within its limits.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use serde::Serialize;

use super::client::{Ask, Client};
use crate::{
    service::{Translation, Translations},
    text::Lang,
    translate::Format,
};

const BATCH_TEXTS: usize = 1000;
const BATCH_BYTES: usize = 256 << 10;
/// The second fills the server's batches as the first drains.
const REQUESTS_AT_ONCE: usize = 2;

// What translates.
#[derive(Clone, Default, Serialize, clap::Args)]
pub struct Weights {
    /// Use this domain's active version and its glossary
    #[arg(short, long)]
    pub domain: Option<String>,

    /// Use this version, active or not
    #[arg(long, value_name = "ID")]
    pub version: Option<String>,
}

/// All of a request but its texts.
#[derive(Clone, Serialize)]
pub struct Order {
    pub source: Option<Lang>,
    pub target: Lang,
    #[serde(flatten)]
    pub weights: Weights,
    pub beam: Option<usize>,
    pub format: Format,
}

#[derive(Serialize)]
struct Request<'a> {
    text: &'a [&'a str],
    #[serde(flatten)]
    order: &'a Order,
}

impl Order {
    /// `bar` advances by the bytes of the texts.
    pub async fn translate(&self, client: &Client, texts: &[&str], bar: &ProgressBar) -> Result<Vec<Translation>> {
        let translate = async |text| {
            let reply: Translations = client.post(&["translate"]).json(&Request { text, order: self }).ask().await?;
            bar.inc(bytes_of(text));
            anyhow::Ok(reply.translations)
        };
        stream::iter(batches(texts)).map(translate).buffered(REQUESTS_AT_ONCE).try_concat().await
    }
}

pub fn bytes_of(texts: &[&str]) -> u64 {
    texts.iter().map(|text| text.len() as u64).sum()
}

fn batches<'a>(texts: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    let (mut count, mut bytes) = (0, 0);
    texts.chunk_by(move |last, next| {
        (count, bytes) = (count + 1, bytes + last.len());
        let fits = count < BATCH_TEXTS && bytes + next.len() <= BATCH_BYTES;
        if !fits {
            (count, bytes) = (0, 0);
        }
        fits
    })
}
