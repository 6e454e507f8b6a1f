//! Translating any number of texts, in requests that keep a server busy and stay within its limits.

use anyhow::Result;
use clap::value_parser;
use futures::{Stream, StreamExt, stream};
use indicatif::ProgressBar;
use serde::Serialize;

use super::client::{Ask, Client};
use crate::{
    service::{Translation, Translations},
    text::Lang,
    translate::{Format, MAX_BEAM},
};

const BATCH_TEXTS: usize = 200;
const BATCH_BYTES: usize = 64 << 10;
/// Enough for short files to fill the server's batches together.
const BATCHES_AT_ONCE: usize = 8;

#[derive(Clone, Serialize, clap::Args)]
pub struct TranslatorArgs {
    /// Use this domain's active version and its glossary
    #[arg(short, long)]
    pub domain: Option<String>,

    /// Use this version, active or not
    #[arg(long, value_name = "ID")]
    pub version: Option<String>,

    /// The width of the search
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=MAX_BEAM as i64))]
    pub beam: u8,
}

/// One request.
#[derive(Clone, Serialize)]
pub struct Batch<'a> {
    pub text: Vec<&'a str>,
    pub source: Option<Lang>,
    pub target: Lang,
    pub format: Format,
    #[serde(flatten)]
    pub translator: &'a TranslatorArgs,
}

impl<'a> Batch<'a> {
    /// Batches like this one, that hold `texts` in their order.
    pub fn divide(&self, texts: &[&'a str]) -> Vec<Self> {
        let (mut count, mut bytes) = (0, 0);
        let parts = texts.chunk_by(|last, next| {
            (count, bytes) = (count + 1, bytes + last.len());
            let fits = count < BATCH_TEXTS && bytes + next.len() <= BATCH_BYTES;
            if !fits {
                (count, bytes) = (0, 0);
            }
            fits
        });
        parts.map(|part| Self { text: part.to_vec(), ..*self }).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.text.iter().map(|text| text.len() as u64).sum()
    }

    pub async fn translate(&self, client: &Client) -> Result<Vec<Translation>> {
        client.post(&["translate"]).json(self).ask().await.map(|reply: Translations| reply.translations)
    }
}

/// Each batch's translations, in order. `bar` advances by their bytes.
pub fn translate_all<'a>(
    client: &Client,
    batches: impl IntoIterator<Item = &'a Batch<'a>>,
    bar: &ProgressBar,
) -> impl Stream<Item = Result<Vec<Translation>>> {
    let translate = async |batch: &Batch<'_>| batch.translate(client).await.inspect(|_| bar.inc(batch.bytes()));
    stream::iter(batches).map(translate).buffered(BATCHES_AT_ONCE)
}
