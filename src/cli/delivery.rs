//! Writing a document's translation, to its file or to standard output.

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
    pin::pin,
};

use anyhow::Result;
use futures::{Stream, TryStreamExt};
use indicatif::ProgressBar;
use serde_json::json;

use super::{
    documents::Document,
    files::{NewFile, Readers, label},
    output::{self, Output, harmless, note},
};
use crate::service::Translation;

pub struct Delivery<'a> {
    pub document: &'a Document<'a>,
    /// Standard output if there is none.
    pub destination: Option<&'a PathBuf>,
    pub may_replace: bool,
    pub output: Output,
    pub bar: &'a ProgressBar,
}

impl Delivery<'_> {
    pub async fn deliver(&self, batches: impl Stream<Item = Result<Vec<Translation>>>) -> Result<()> {
        let Document { path, text, needs_mark, .. } = self.document;
        let mark = if *needs_mark { "\u{FEFF}" } else { "" };
        let (mut batches, mut all) = (pin!(batches), Vec::new());
        while let Some(translations) = batches.try_next().await? {
            self.print(&joined(if all.is_empty() { mark } else { "" }, &translations))?;
            all.extend(translations);
        }
        if !text.is_empty() && !text.ends_with('\n') {
            self.print("\n")?;
        }
        if let Some(destination) = self.destination {
            let mut file = NewFile::create(destination, self.may_replace, Readers::Anyone)?;
            file.draft.write_all(joined(mark, &all).as_bytes())?;
            file.finish()?;
        }
        if self.output.json {
            let result = json!({"file": path.to_string_lossy(), "translations": all});
            return self.bar.suspend(|| self.output.show(&result, |_| String::new()));
        }
        if let Some(Translation { source, .. }) = all.iter().find(|it| it.model.is_none()) {
            let what = if all.len() == 1 { label(path) } else { format!("some of {}", label(path)) };
            self.bar.suspend(|| note(format!("Left {what} as it is, since it seems to be in {source}; see --source.")));
        }
        Ok(())
    }

    /// Does nothing unless plain text is to go to standard output.
    fn print(&self, text: &str) -> Result<()> {
        match io::stdout().is_terminal() {
            _ if self.output.json || self.destination.is_some() => Ok(()),
            true => {
                // The bar would overwrite a line that is not finished.
                self.bar.finish_and_clear();
                output::write(&harmless(text))
            }
            false => output::write(text),
        }
    }
}

fn joined(start: &str, translations: &[Translation]) -> String {
    translations.iter().fold(start.to_owned(), |text, translation| text + &translation.text)
}
