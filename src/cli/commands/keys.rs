//! `parlance keys`.

use anyhow::Result;
use serde_json::json;

use super::Subcommands;
use crate::{
    cli::{
        client::{Ask, Client, all_pages},
        connection::Work,
        output::{Output, local_time, note, table, word},
    },
    service::{Key, NewKey, Scope, listed},
};

pub const EXAMPLES: &str = "Examples:
  parlance keys create admin --scope manage    # from the first key on, the server asks for one
  parlance keys create 'ward 3' --scope translate --domain medical
  parlance keys delete KEY_ID";

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them, without their secrets. This is the default
    List,
    /// Make a key, and print its secret
    Create {
        /// Says whose it is
        name: String,
        /// What it may do. Managing includes translating
        #[arg(long, value_enum)]
        scope: Scope,
        /// Limit it to this domain. Repeat the flag for several
        #[arg(short, long = "domain", value_name = "DOMAIN")]
        domains: Option<Vec<String>>,
    },
    /// Make a key stop working, at once
    Delete { id: String },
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
            Self::List => output.show(&all_pages(|| client.get(&["keys"])).await?, |keys| list(keys)),
            Self::Create { name, scope, domains } => {
                let request = client.post(&["keys"]).json(&json!({"name": name, "scope": scope, "domains": domains}));
                output.show(&request.ask().await?, |NewKey { key, secret }| {
                    note(format!("Made {}. The server now needs a key, and shows this secret only once:", key.id));
                    secret.clone()
                })
            }
            Self::Delete { id } => {
                client.delete(&["keys", &id]).reply().await?;
                output.show(&json!({"deleted": id}), |_| format!("Deleted {id}."))
            }
        }
    }
}

fn list(keys: &[Key]) -> String {
    if keys.is_empty() {
        return "There are no keys. `parlance keys create` makes one.".to_owned();
    }
    let row = |key: &Key| {
        let domains = key.domains.as_ref().map_or("(all)".to_owned(), listed);
        [key.id.to_string(), local_time(key.created_at), word(key.scope), domains, key.name.clone()]
    };
    table(["Key", "Made", "Scope", "Domains", "Name"], keys.iter().map(row))
}
