//! `parlance models`.

use anyhow::Result;
use serde_json::json;

use super::Subcommands;
use crate::{
    cli::{
        client::{Ask, Client},
        connection::{Work, alone},
        exit::Failure,
        output::{Output, table, word},
    },
    model::{CATALOG, DeviceChoice, fetch_cuda_runtime},
    service::{Code, Models, listed},
    store::Store,
    text::Pair,
};

pub const EXAMPLES: &str = "Examples:
  parlance models
  parlance models pull
  parlance models pull en-fr --device cuda
  parlance models pull --model google-t5/t5-small";

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the models in use, and the pairs that get one on first use. This is the default
    List,
    /// Download onnxruntime and models to this user's cache. It touches no server and no data folder
    Pull {
        /// The pairs to get models for, each with its reverse, which adapting needs [default: en-de, or none with --model]
        pairs: Vec<Pair>,
        /// Download no model
        #[arg(long, conflicts_with = "pairs")]
        runtime_only: bool,
    },
}

impl Subcommands<Action> {
    pub async fn run(&self, output: Output) -> Result<()> {
        let Some(Action::Pull { pairs, runtime_only }) = &self.action else {
            let models =
                self.connection.with(Work::Records, async |client| client.get(&["models"]).ask().await).await?;
            return output.show(&models, |models| format!("{}\n{}", in_use(models), on_demand(models)));
        };
        let mut runtime = self.connection.runtime.clone();
        // This machine need not have the GPU that it downloads for.
        if runtime.device == DeviceChoice::Cuda {
            fetch_cuda_runtime()?;
            runtime = runtime.on_cpu();
        }
        if *runtime_only {
            runtime.load_runtime()?;
            return output.show(&json!({"models": []}), |_| "onnxruntime is ready.".to_owned());
        }
        let pairs = if pairs.is_empty() && runtime.models.is_empty() { &CATALOG.first_pairs } else { pairs };
        let folder = tempfile::tempdir()?;
        let pulled = alone(Store::open(folder.path())?, &runtime, Work::Translation, async |it| pull(it, pairs).await);
        output.show(&pulled.await?, in_use)
    }
}

/// A pair's first use downloads its model and checks it.
async fn pull(client: &Client, pairs: &[Pair]) -> Result<Models> {
    let use_once = |Pair { source, target }| {
        client.post(&["translate"]).json(&json!({"text": "", "source": source, "target": target})).reply()
    };
    for &pair in pairs {
        use_once(pair).await?;
        match use_once(pair.reversed()).await {
            Err(error) if !Failure::of(&error).has(Code::UnsupportedPair) => return Err(error),
            _ => {}
        }
    }
    client.get(&["models"]).ask().await
}

fn in_use(Models { models, .. }: &Models) -> String {
    if models.is_empty() {
        return "No model is in use yet.\n".to_owned();
    }
    table(["Model", "Licence", "Pairs"], models.iter().map(|it| [it.name.clone(), word(it.licence), listed(&it.pairs)]))
}

fn on_demand(Models { on_demand, .. }: &Models) -> String {
    if on_demand.is_empty() { String::new() } else { format!("Downloaded on first use: {}", listed(on_demand)) }
}
