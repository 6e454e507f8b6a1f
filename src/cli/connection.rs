//! Finding the server that a command talks to, or starting one of its own on a data folder that nobody holds.

use std::{env, net::Ipv4Addr, path::Path, sync::Arc, time::Duration};

use anyhow::Result;
use tokio::{net::TcpListener, sync::watch};
use tokio_util::sync::CancellationToken;

use super::{
    client::Client,
    flags::{DataDir, PolicyArgs, RuntimeArgs},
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
pub struct ServerArgs {
    /// The server to ask [default: the one that holds the data folder, if any does]
    #[arg(long, global = true, env = "PARLANCE_URL", hide_env_values = true)]
    url: Option<String>,

    /// An API key, if the server needs one. Prefer the variable, since other users of the machine can read a flag
    #[arg(long, global = true, env = "PARLANCE_API_KEY", value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,

    #[command(flatten)]
    pub data_dir: DataDir,
}

#[derive(clap::Args)]
pub struct Connection {
    #[command(flatten)]
    server: ServerArgs,

    #[command(flatten, next_help_heading = "Without a server")]
    pub runtime: RuntimeArgs,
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

impl ServerArgs {
    /// An empty variable counts as none.
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref().filter(|url| !url.is_empty())
    }

    /// Waits for another command that holds the data folder.
    pub async fn holder(&self) -> Result<Holder> {
        let server = |url: &str| Client::new(url, self.api_key.as_deref()).map(Holder::Server);
        if let Some(url) = self.url() {
            return server(url);
        }
        let (folder, mut tries) = (self.data_dir.path()?, 0);
        loop {
            match Store::open(&folder) {
                Err(error) if error.is::<FolderInUse>() => tries += 1,
                opened => return opened.map(Holder::ThisCommand),
            }
            if let Some(url) = server_of(&folder) {
                return server(&url);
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
        match self.server.holder().await? {
            Holder::ThisCommand(store) => alone(store, &self.runtime, work, command).await,
            Holder::Server(client) => {
                if !self.runtime.models.is_empty() && env::var_os("PARLANCE_MODEL").is_none() {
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
    runtime: &RuntimeArgs,
    work: Work,
    command: impl AsyncFnOnce(&Client) -> Result<T>,
) -> Result<T> {
    claim_folder(&store, Duty::Primary)?;
    let runtime = if work == Work::Records { &runtime.on_cpu() } else { runtime };
    let (key, stopping) = (hex::encode(rand::random::<[u8; 32]>()), CancellationToken::new());
    let settings =
        Settings { operator_key: Some(OperatorKey::new(&key)?), ..runtime.settings(&PolicyArgs::from_variables()?)? };
    let service = runtime.open(store, settings, stopping.clone()).await?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let client = Client::new(&format!("http://{}", listener.local_addr()?), Some(&key))?;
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
