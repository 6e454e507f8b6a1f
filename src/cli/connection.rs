//! Finding the server that a command talks to, or starting one of its own on a data folder that nobody holds.

use std::{net::Ipv4Addr, path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use reqwest::Url;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use super::{
    client::{Client, parse_url},
    flags::{DataDir, Rules},
    machine::Machine,
    output::note,
};
use crate::{
    api::{self, App},
    service::{Duty, OperatorKey, Settings, claim_folder},
    store::{FolderInUse, Store, server_of},
};

const POLLING_PERIOD: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct Whereabouts {
    /// The server to ask [default: the one that holds the data folder, if any does]
    #[arg(long, global = true, env = "PARLANCE_URL", value_parser = parse_url, hide_env_values = true)]
    pub url: Option<Url>,

    /// An API key, if the server needs one. Prefer the variable, since other users of the machine can read a flag
    #[arg(long, global = true, env = "PARLANCE_API_KEY", value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,

    #[command(flatten)]
    pub data_dir: DataDir,
}

#[derive(clap::Args)]
pub struct Connection {
    #[command(flatten)]
    whereabouts: Whereabouts,

    #[command(flatten, next_help_heading = "Without a server")]
    pub machine: Machine,
}

pub enum Holder {
    Server(Client),
    ThisCommand(Store),
}

/// What a command's own server has to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    /// Nothing that a GPU would be worth starting for.
    Records,
    Translation,
    Jobs,
}

impl Whereabouts {
    /// Waits for another command that holds the data folder.
    pub async fn holder(&self) -> Result<Holder> {
        let server = |url| Client::new(url, self.api_key.as_deref()).map(Holder::Server);
        if let Some(url) = &self.url {
            return server(url.clone());
        }
        let (folder, mut tries) = (self.data_dir.path()?, 0);
        loop {
            match Store::open(&folder) {
                Err(error) if error.is::<FolderInUse>() => tries += 1,
                opened => return opened.map(Holder::ThisCommand),
            }
            if let Some(url) = server_of(&folder) {
                return server(parse_url(&url)?);
            }
            note_long_wait(tries, &folder);
            tokio::time::sleep(POLLING_PERIOD).await;
        }
    }
}

fn note_long_wait(tries: u32, folder: &Path) {
    if POLLING_PERIOD * tries == Duration::from_secs(1) {
        note(format!("Waiting for another command to finish with {}. With a server, none waits.", folder.display()));
    }
}

impl Connection {
    pub async fn with<T>(&self, work: Work, command: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        match self.whereabouts.holder().await? {
            Holder::ThisCommand(store) => alone(store, &self.machine, work, command).await,
            Holder::Server(client) => {
                if !self.machine.models.is_empty() {
                    note("The running server uses its own models, whatever --model says here.");
                }
                command(&client).await
            }
        }
    }
}

/// Serves `store` to `command` only: on a free port, under a key that never leaves the process.
pub async fn alone<T>(
    store: Store,
    machine: &Machine,
    work: Work,
    command: impl AsyncFnOnce(&Client) -> Result<T>,
) -> Result<T> {
    claim_folder(&store, Duty::Primary)?;
    let machine = if work == Work::Records { &machine.on_cpu() } else { machine };
    let (key, stopping) = (hex::encode(rand::random::<[u8; 32]>()), CancellationToken::new());
    let settings =
        Settings { operator_key: Some(OperatorKey::new(&key)?), ..machine.start(&Rules::from_variables()?)? };
    let service = machine.open(store, settings, stopping.clone()).await?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let client = Client::new(parse_url(&format!("http://{}", listener.local_addr()?))?, Some(&key))?;
    let (_ready, ready) = watch::channel(Some(service.clone()));
    let app = App { service: ready, limits: *service.limits(), requires_key: true, metrics: Arc::default() };
    tokio::spawn(api::serve(listener, app, stopping.clone()));
    let jobs = (work == Work::Jobs).then(|| tokio::spawn(service.run_jobs()));

    let result = command(&client).await;
    stopping.cancel();
    // A job that has begun since is put back in the queue.
    if let Some(jobs) = jobs {
        jobs.await?;
    }
    result
}
