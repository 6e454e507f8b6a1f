//! `parlance versions`.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use super::Subcommands;
use crate::{
    cli::{
        client::{Ask, Client, all_pages},
        connection::Work,
        output::{Output, local_time, table},
        report,
        upload_form::form_of,
    },
    service::{Deleted, Version, listed},
    text::Pair,
};

pub const EXAMPLES: &str = "Examples:
  parlance versions
  parlance versions show VERSION_ID
  parlance versions rollback medical --pair en-de
  parlance versions import medical.zip";

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them, newest first. This is the default
    List {
        /// Only this domain's
        #[arg(short, long)]
        domain: Option<String>,
    },
    /// Print a version's report
    Show { id: String },
    /// Make a version answer for its domains, whatever the gate said. This pins the choice
    Activate {
        id: String,
        /// Only for this domain
        #[arg(short, long)]
        domain: Option<String>,
        /// Only for this pair
        #[arg(short, long)]
        pair: Option<Pair>,
    },
    /// Step back to what answered before, and in the end to the plain model. This pins the choice
    Rollback(Pairs),
    /// Let jobs activate their versions again
    Unpin(Pairs),
    /// Take in a bundle that `parlance export` made
    Import { file: PathBuf },
    /// Delete a version for good
    Delete {
        id: String,
        /// Even if it is active, or a job uses it
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
pub struct Pairs {
    domain: String,
    /// Only this pair of the domain
    #[arg(short, long)]
    pair: Option<Pair>,
}

impl Subcommands<Action> {
    pub async fn run(self, output: Output) -> Result<()> {
        let action = self.action.unwrap_or(Action::List { domain: None });
        self.connection.with(Work::Records, async |client| action.run(client, output).await).await
    }
}

impl Action {
    async fn run(self, client: &Client, output: Output) -> Result<()> {
        match self {
            Self::List { domain } => {
                let versions = all_pages(|| client.get(&["versions"]).query(&[("domain", &domain)])).await?;
                output.show(&versions, |versions| list(versions))
            }
            Self::Show { id } => output.show(&client.get(&["versions", &id]).ask().await?, report::of),
            Self::Activate { id, domain, pair } => {
                let request = client.post(&["versions", &id, "activate"]).query(&(("domain", domain), ("pair", pair)));
                output
                    .show(&request.ask().await?, |it: &Version| format!("{id} answers for {}.", listed(&it.active_for)))
            }
            Self::Rollback(Pairs { domain, pair }) => {
                let request = client.post(&["domains", &domain, "rollback"]).query(&[("pair", pair)]);
                output.show(&request.ask().await?, report::what_answers)
            }
            Self::Unpin(Pairs { domain, pair }) => {
                let request = client.request(Method::PATCH, &["domains", &domain]).query(&[("pair", pair)]);
                output.show(&request.json(&json!({"pinned": false})).ask().await?, report::what_answers)
            }
            Self::Import { file } => {
                output.show(&client.post(&["versions"]).multipart(form_of(&[file])?).ask().await?, report::of)
            }
            Self::Delete { id, force } => {
                let request = client.delete(&["versions", &id]).query(&[("force", force)]);
                output.show(&request.ask().await?, |_: &Deleted| format!("Deleted {id}."))
            }
        }
    }
}

/// One row for each domain and pair of a version.
fn list(versions: &[Version]) -> String {
    if versions.is_empty() {
        return "There are no versions. `parlance adapt` makes one.".to_owned();
    }
    let rows = versions.iter().flat_map(|version| {
        version.report.scores.goals.iter().map(|goal| {
            let active = if version.is_active_for(goal) { "active" } else { "" };
            let (id, made) = (version.id.to_string(), local_time(version.created_at));
            [id, made, goal.domain.clone(), goal.pair.to_string(), report::gate(goal).into(), active.into()]
        })
    });
    table(["Version", "Made", "Domain", "Pair", "Gate", ""], rows)
}
