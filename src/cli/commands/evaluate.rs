//! `parlance evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use futures::TryStreamExt;
use serde::Serialize;

use crate::{
    adapt::ReferenceScores,
    cli::{
        batches::{Batch, TranslatorArgs, translate_all},
        client::Client,
        connection::{Connection, Work},
        exit::Exit,
        files::{label, text_of},
        output::Output,
        progress,
        report::{comparison, comparisons},
    },
    text::Pair,
    translate::Format,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlance evaluate test.en test.de --pair en-de --domain medical
  parlance evaluate test.en test.de --pair en-de --beam 4 --json")]
pub struct Args {
    /// The text to translate, one sentence a line
    source: PathBuf,

    /// Its translation, line for line
    reference: PathBuf,

    /// The languages of the two, such as en-de
    #[arg(short, long)]
    pair: Pair,

    #[command(flatten)]
    translator: TranslatorArgs,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize)]
struct Evaluation {
    pair: Pair,
    plain: Scored,
    /// Null unless a domain or a version was named.
    adapted: Option<Scored>,
}

#[derive(Serialize)]
struct Scored {
    /// Null if the plain model answered.
    version: Option<String>,
    #[serde(flatten)]
    scores: ReferenceScores,
}

impl Args {
    pub async fn run(&self, output: Output) -> Result<()> {
        let Pair { source, target } = self.pair;
        let texts = [text_of(&self.source, Some(source))?, text_of(&self.reference, Some(target))?];
        let texts = texts.map(|text| text.replace("\r\n", "\n").replace('\r', "\n"));
        let (sources, references) = self.align(&texts)?;

        let score = async |client: &Client, translator| {
            let like = Batch { text: vec![], source: Some(source), target, format: Format::Text, translator };
            let batches = like.divide(&sources);
            let bar = progress::of_translation(batches.iter().map(Batch::bytes).sum());
            let translations = translate_all(client, &batches, &bar).try_concat().await?;
            let texts: Vec<_> = translations.iter().map(|translation| translation.text.as_str()).collect();
            let version = translations.first().and_then(|first| first.version.as_deref()).map(str::to_owned);
            anyhow::Ok(Scored { version, scores: ReferenceScores::of(&texts, &references) })
        };
        let plain = TranslatorArgs { domain: None, version: None, ..self.translator };
        let evaluate = async |client: &Client| {
            let is_adapted = self.translator.domain.is_some() || self.translator.version.is_some();
            let adapted = if is_adapted { Some(score(client, &self.translator).await?) } else { None };
            Ok(Evaluation { pair: self.pair, plain: score(client, &plain).await?, adapted })
        };
        output.show(&self.connection.with(Work::Translation, evaluate).await?, Evaluation::for_people)
    }

    /// Leaves out the lines that are blank in both, and blank ones that one has after the other has ended.
    fn align<'a>(&self, texts: &'a [String; 2]) -> Result<(Vec<&'a str>, Vec<&'a str>)> {
        let [sources, references] = texts.each_ref().map(|text| text.lines().collect::<Vec<_>>());
        let (shared, is_blank) = (sources.len().min(references.len()), |line: &&str| line.trim().is_empty());
        if sources[shared..].iter().chain(&references[shared..]).all(is_blank) && !sources.iter().all(is_blank) {
            return Ok(sources.into_iter().zip(references).filter(|(a, b)| !(is_blank(a) && is_blank(b))).unzip());
        }
        let count = |path, lines: &[&str]| format!("{} has {} lines", label(path), lines.len());
        let counts = [count(&self.source, &sources), count(&self.reference, &references)].join(" and ");
        Err(Exit::Refused.because("unaligned_files", format!("{counts}; each needs one for each sentence")))
    }
}

impl Evaluation {
    fn for_people(&self) -> String {
        let ReferenceScores { bleu, chrf, sentences } = self.plain.scores;
        let heading = format!("{sentences} sentences, {}", self.pair);
        let Some(Scored { version, scores }) = &self.adapted else {
            return format!("{heading}, plain model: BLEU {bleu:.1}, chrF {chrf:.1}");
        };
        let version =
            version.as_ref().map_or("the domain has no active version".to_owned(), |id| format!("version {id}"));
        let rows = [comparison("BLEU", bleu, scores.bleu), comparison("chrF", chrf, scores.chrf)];
        format!("{heading}; {version}\n\n{}", comparisons(rows))
    }
}
