//! `parlance evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use crate::{
    adapt::ReferenceScores,
    cli::{
        client::Client,
        connection::{Connection, Work},
        exit::Exit,
        files::text_of,
        output::Output,
        progress,
        report::{comparison, comparisons},
        translating::{Order, Weights, bytes_of},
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
    weights: Weights,

    /// The width of the search [default: 1]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,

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
        let [sources, references] = texts.each_ref().map(|text| text.trim_end().lines().collect::<Vec<_>>());
        self.check_alignment(sources.len(), references.len())?;

        let is_adapted = self.weights.domain.is_some() || self.weights.version.is_some();
        let bar = progress::of_translation(bytes_of(&sources) * (1 + u64::from(is_adapted)));
        let score = async |client: &Client, weights| {
            let order = Order { source: Some(source), target, weights, beam: self.beam, format: Format::Text };
            let translations = order.translate(client, &sources, &bar).await?;
            let texts: Vec<_> = translations.iter().map(|translation| translation.text.as_str()).collect();
            let version = translations.first().and_then(|first| first.version.as_deref()).map(str::to_owned);
            anyhow::Ok(Scored { version, scores: ReferenceScores::of(&texts, &references) })
        };
        let evaluate = async |client: &Client| {
            let adapted = if is_adapted { Some(score(client, self.weights.clone()).await?) } else { None };
            Ok(Evaluation { pair: self.pair, plain: score(client, Weights::default()).await?, adapted })
        };
        let evaluation = self.connection.with(Work::Translation, evaluate).await?;
        bar.finish_and_clear();
        output.show(&evaluation, Evaluation::for_people)
    }

    fn check_alignment(&self, sources: usize, references: usize) -> Result<()> {
        if sources == references && sources > 0 {
            return Ok(());
        }
        let (source, reference) = (self.source.display(), self.reference.display());
        let detail =
            format!("{source} has {sources} lines and {reference} {references}; each needs one for each sentence");
        Err(Exit::Refused.because("unaligned_files", detail))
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
