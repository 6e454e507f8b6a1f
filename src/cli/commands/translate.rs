//! `parlance translate`.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;

use crate::{
    cli::{
        batches::{Batch, TranslatorArgs, translate_all},
        client::Client,
        connection::{Connection, Work},
        delivery::Delivery,
        documents::{Document, prepare_destinations},
        exit::{Exit, Failure},
        files::{STANDARD_STREAM, label},
        output::{Output, note},
        progress,
    },
    service::Code,
    text::Lang,
    translate::Format,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'The patient has a fever.' | parlance translate --target de
  parlance translate leaflet.txt --source en --target de --domain medical --output leaflet.de.txt
  parlance translate site/*.html --target fr --output site/fr/
  parlance translate corpus.en --lines --source en --target de > corpus.de")]
pub struct Args {
    /// Text, HTML or XML files, in any encoding; "-" is standard input
    #[arg(default_value = STANDARD_STREAM)]
    files: Vec<PathBuf>,

    /// The language to translate into
    #[arg(short, long, value_name = "LANG")]
    target: Lang,

    /// The language of the text [default: detected]
    #[arg(short, long, value_name = "LANG")]
    source: Option<Lang>,

    #[command(flatten)]
    translator: TranslatorArgs,

    /// What the files hold [default: by their extension, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Take each line as a text of its own, and print translations as they come. For long files
    #[arg(long)]
    lines: bool,

    /// The file to write, or the folder for several, with "/" at its end [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Replace files that exist
    #[arg(long, requires = "output")]
    force: bool,

    #[command(flatten)]
    connection: Connection,
}

impl Args {
    pub async fn run(&self, output: Output) -> Result<()> {
        let folder_or_file = self.output.as_ref().filter(|path| *path != Path::new(STANDARD_STREAM));
        if self.files == [Path::new(STANDARD_STREAM)] && folder_or_file.is_none() && io::stdin().is_terminal() {
            return self.connection.with(Work::Translation, async |client| self.converse(client, output).await).await;
        }
        // Reading comes first, since what writes to standard input may need the data folder too.
        let documents = self.files.iter().map(|path| Document::read(path, self.format, self.source));
        let documents: Vec<_> = documents.collect::<Result<_>>()?;
        let batches: Vec<_> = documents.iter().map(|it| self.batches_of(it)).collect::<Result<_>>()?;
        let destinations =
            folder_or_file.map(|path| prepare_destinations(&self.files, path, self.force)).transpose()?;
        let translate = async |client: &Client| {
            let bar = &progress::of_translation(batches.iter().flatten().map(Batch::bytes).sum());
            let mut translated = pin!(translate_all(client, batches.iter().flatten(), bar));
            for (index, (document, batches)) in documents.iter().zip(&batches).enumerate() {
                let own = translated.by_ref().take(batches.len()).map_err(|error| self.explain(error, document));
                let destination = destinations.as_ref().map(|all| &all[index]);
                Delivery { document, destination, may_replace: self.force, output, bar }.deliver(own).await?;
            }
            Ok(())
        };
        self.connection.with(Work::Translation, translate).await
    }

    /// Answers each line as it is typed.
    async fn converse(&self, client: &Client, output: Output) -> Result<()> {
        let format = self.format.unwrap_or_default();
        // So that a wrong flag shows at once.
        self.batch(vec![], format).translate(client).await?;
        note("Type a line to translate. Ctrl-D ends.");
        for line in io::stdin().lines() {
            let document = &Document { path: &self.files[0], format, text: line?, needs_mark: false };
            let batch = self.batch(vec![&document.text], format);
            let delivery =
                Delivery { document, destination: None, may_replace: false, output, bar: &ProgressBar::hidden() };
            delivery.deliver(stream::once(batch.translate(client))).await?;
        }
        Ok(())
    }

    fn batch<'a>(&'a self, text: Vec<&'a str>, format: Format) -> Batch<'a> {
        Batch { text, source: self.source, target: self.target, format, translator: &self.translator }
    }

    fn batches_of<'a>(&'a self, Document { path, format, text, .. }: &'a Document) -> Result<Vec<Batch<'a>>> {
        if self.lines && *format != Format::Text && self.format.is_none() {
            let detail = format!("--lines would cut through the markup of {}; leave it out", label(path));
            return Err(Exit::Usage.because("usage", detail));
        }
        let texts = if self.lines && !text.is_empty() { text.split_inclusive('\n').collect() } else { vec![&**text] };
        Ok(self.batch(vec![], *format).divide(&texts))
    }

    fn explain(&self, error: anyhow::Error, document: &Document) -> anyhow::Error {
        let is_too_long = [Code::RequestTooLarge, Code::TooManySentences].iter().any(|&it| Failure::of(&error).has(it));
        let hint = if is_too_long && !self.lines && document.format == Format::Text { " without --lines" } else { "" };
        error.context(format!("cannot translate {}{hint}", label(document.path)))
    }
}
