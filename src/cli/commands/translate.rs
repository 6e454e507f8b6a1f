//! `parlance translate`.

use std::{
    collections::HashSet,
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;
use regex::Regex;
use serde::Serialize;

use crate::{
    cli::{
        client::Client,
        connection::{Connection, Work},
        exit::Failure,
        files::{NewFile, Readers, STANDARD_INPUT, label, text_of, unwritable},
        output::{self, Output, harmless},
        progress,
        translating::{Order, Weights},
    },
    service::Translation,
    text::Lang,
    translate::Format,
};

/// Short files fill the server's batches only together.
const FILES_AT_ONCE: usize = 16;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'The patient has a fever.' | parlance translate --target de
  parlance translate leaflet.txt --source en --target de --domain medical --output leaflet.de.txt
  parlance translate site/*.html --target fr --output site/fr/
  parlance translate corpus.en --lines --source en --target de > corpus.de")]
pub struct Args {
    /// Text, HTML or XML files, in any encoding; "-" is standard input
    #[arg(default_value = STANDARD_INPUT)]
    files: Vec<PathBuf>,

    /// The language to translate into
    #[arg(short, long, value_name = "LANG")]
    target: Lang,

    /// The language of the text [default: detected]
    #[arg(short, long, value_name = "LANG")]
    source: Option<Lang>,

    #[command(flatten)]
    weights: Weights,

    /// The width of the search [default: 1]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,

    /// What the files hold [default: by their extension, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Take each line as a text of its own, so that a file may be of any size
    #[arg(long)]
    lines: bool,

    /// The file to write, or the folder for several [default: standard output]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,

    /// Replace files that exist
    #[arg(long, requires = "output")]
    force: bool,

    #[command(flatten)]
    connection: Connection,
}

struct Document<'a> {
    path: &'a Path,
    text: String,
    destination: Option<PathBuf>,
}

#[derive(Serialize)]
struct Translated {
    file: String,
    translations: Vec<Translation>,
}

impl Args {
    pub async fn run(&self, output: Output) -> Result<()> {
        if self.files == [Path::new(STANDARD_INPUT)] && self.output.is_none() && io::stdin().is_terminal() {
            return self.connection.with(Work::Translation, async |client| self.converse(client, output).await).await;
        }
        // Reading comes first, since what writes to standard input may need the data folder too.
        let documents = self.read()?;
        let bar = progress::of_translation(documents.iter().map(|document| document.text.len() as u64).sum());
        let translate_all = async |client: &Client| {
            let translate = async |document| anyhow::Ok((document, self.translate(client, document, &bar).await?));
            let done = stream::iter(&documents).map(translate).buffered(FILES_AT_ONCE);
            done.try_for_each(async |(document, it)| bar.suspend(|| self.deliver(document, it, output))).await
        };
        self.connection.with(Work::Translation, translate_all).await
    }

    /// Answers each line as it is typed.
    async fn converse(&self, client: &Client, output: Output) -> Result<()> {
        for line in io::stdin().lines() {
            let document = Document { path: &self.files[0], text: line?, destination: None };
            self.deliver(&document, self.translate(client, &document, &ProgressBar::hidden()).await?, output)?;
        }
        Ok(())
    }

    fn read(&self) -> Result<Vec<Document<'_>>> {
        let texts: Vec<_> = self.files.iter().map(|path| text_of(path, self.source)).collect::<Result<_>>()?;
        let mut taken: HashSet<_> = self.files.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut documents = Vec::new();
        for (path, text) in self.files.iter().zip(texts) {
            let destination = self.destination_of(path)?;
            if let Some(destination) = &destination {
                NewFile::check(destination, self.force)?;
                if !taken.insert(destination.canonicalize().unwrap_or_else(|_| destination.clone())) {
                    return Err(unwritable(destination, "it is an input, or two inputs have that name"));
                }
            }
            let text = if self.format_of(path) == Format::Text { text } else { declaring_utf8(text) };
            documents.push(Document { path, text, destination });
        }
        Ok(documents)
    }

    fn destination_of(&self, input: &Path) -> Result<Option<PathBuf>> {
        let Some(output) = &self.output else { return Ok(None) };
        if self.files.len() == 1 && !output.is_dir() && !output.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Ok(Some(output.clone()));
        }
        let name = input.file_name().filter(|name| *name != STANDARD_INPUT);
        let name = name.ok_or_else(|| unwritable(output, "it is a folder, and standard input has no name"))?;
        fs::create_dir_all(output).map_err(|error| unwritable(output, error))?;
        Ok(Some(output.join(name)))
    }

    fn format_of(&self, path: &Path) -> Format {
        self.format.unwrap_or(match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm" | "xhtml") => Format::Html,
            Some("xml") => Format::Xml,
            _ => Format::Text,
        })
    }

    async fn translate(&self, client: &Client, document: &Document<'_>, bar: &ProgressBar) -> Result<Translated> {
        let Document { path, text, .. } = document;
        let Self { source, target, beam, .. } = *self;
        let order = Order { source, target, beam, weights: self.weights.clone(), format: self.format_of(path) };
        let texts = if self.lines { text.split_inclusive('\n').collect() } else { vec![text.as_str()] };
        let explain = |error| {
            let is_too_long = ["request_too_large", "too_many_sentences"].contains(&Failure::of(&error).code.as_str());
            let hint = if is_too_long && !self.lines { " without --lines" } else { "" };
            error.context(format!("cannot translate {}{hint}", label(path)))
        };
        let translations = order.translate(client, &texts, bar).await.map_err(explain)?;
        Ok(Translated { file: path.to_string_lossy().into_owned(), translations })
    }

    fn deliver(&self, document: &Document, translated: Translated, output: Output) -> Result<()> {
        let mut text: String = translated.translations.iter().map(|translation| translation.text.as_str()).collect();
        if let Some(destination) = &document.destination {
            let mut file = NewFile::create(destination, self.force, Readers::Anyone)?;
            file.draft.write_all(text.as_bytes())?;
            file.finish()?;
        }
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        match document.destination {
            _ if output.json => output.show(&translated, |_| String::new()),
            Some(_) => Ok(()),
            None if io::stdout().is_terminal() => output::write(&harmless(&text)),
            None => output::write(&text),
        }
    }
}

/// Translations are written in UTF-8, so markup must not go on saying that it is in another encoding.
fn declaring_utf8(markup: String) -> String {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?i)(?<start>(?:<\?xml\s[^>]*?encoding|<meta\s[^>]*?charset)\s*=\s*["']?)(?<name>[\w:.-]+)"#;
        Regex::new(pattern).expect("the pattern is a constant")
    });
    let is_wrong = DECLARATION.captures_iter(&markup).any(|found| !found["name"].eq_ignore_ascii_case("utf-8"));
    if is_wrong { DECLARATION.replace_all(&markup, "${start}UTF-8").into_owned() } else { markup }
}
