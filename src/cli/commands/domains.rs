//! `parlance domains`.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::Method;

use super::Subcommands;
use crate::{
    cli::{
        client::{Ask, Client, all_pages},
        connection::Work,
        output::{Output, table, word},
        report,
        upload_form::form_of,
    },
    service::{Deleted, Domain, GlossarySummary, listed},
    text::Pair,
};

pub const EXAMPLES: &str = "Examples:
  parlance domains
  parlance domains show medical
  parlance domains glossary medical terms.csv --pair en-de
  parlance domains delete medical --corpus CORPUS_ID";

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them. This is the default
    List,
    /// Print a domain's corpora, what answers for its pairs, and what to upload next
    Show { domain: String },
    /// Replace a domain's glossary with a CSV, TSV or JSON file
    Glossary {
        domain: String,
        file: PathBuf,
        /// The glossary's pair [default: the domain's, if it has just one]
        #[arg(short, long)]
        pair: Option<Pair>,
    },
    /// Delete a domain and its text for good
    Delete {
        domain: String,
        /// Delete only this corpus of it
        #[arg(long, value_name = "ID")]
        corpus: Option<String>,
        /// Even if a job uses it, or that takes away an active version
        #[arg(long)]
        force: bool,
        /// Also delete the versions that were trained on it
        #[arg(long)]
        purge: bool,
    },
}

impl Subcommands<Action> {
    pub async fn run(self, output: Output) -> Result<()> {
        let action = self.action.unwrap_or(Action::List);
        self.connection.with(Work::Records, async |client| action.run(client, output).await).await
    }
}

impl Action {
    async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List => output.show(&all_pages(|| client.get(&["domains"])).await?, |domains| list(domains)),
            Self::Show { domain } => output.show(&client.get(&["domains", &domain]).ask().await?, describe),
            Self::Glossary { domain, file, pair } => {
                let request = client.request(Method::PUT, &["domains", &domain, "glossary"]).query(&[("pair", pair)]);
                output.show(&request.multipart(form_of(&[file])?).ask().await?, glossary)
            }
            Self::Delete { domain, corpus, force, purge } => {
                let mut path = vec!["domains", &domain];
                path.extend(corpus.iter().flat_map(|id| ["corpora", id]));
                let request = client.delete(&path).query(&[("force", force), ("purge", purge)]);
                output.show(&request.ask().await?, |_: &Deleted| format!("Deleted {}.", path[path.len() - 1]))
            }
        }
    }
}

fn list(domains: &[Domain]) -> String {
    if domains.is_empty() {
        return "There are no domains. `parlance adapt` makes one.".to_owned();
    }
    let row = |domain: &Domain| {
        let sentences: u64 = domain.corpora.iter().map(|corpus| corpus.sentences).sum();
        [domain.name.clone(), sentences.to_string(), listed(domain.pairs.iter().map(|status| status.pair))]
    };
    table(["Domain", "Sentences", "Pairs"], domains.iter().map(row))
}

fn describe(domain: &Domain) -> String {
    let corpora = domain.corpora.iter().map(|it| {
        let lang = it.source_lang.map_or(it.lang.to_string(), |source| format!("{source}-{}", it.lang));
        [it.id.to_string(), lang, word(it.role), it.sentences.to_string(), it.name.clone()]
    });
    let corpora = table(["Corpus", "Language", "Role", "Sentences", "Name"], corpora);
    let glossaries: String = domain.glossaries.iter().map(|it| format!("\n{}\n", glossary(it))).collect();
    format!("{corpora}\n{}{glossaries}{}", report::what_answers(domain), report::advice(domain))
}

fn glossary(summary: &GlossarySummary) -> String {
    let content = summary.entries.map_or("is damaged".to_owned(), |count| format!("has {count} entries"));
    format!("The glossary for {} {content}.", summary.pair)
}
