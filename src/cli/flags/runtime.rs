//! The flags that say which models run and on what, and opening a service by them.

use std::{num::NonZeroUsize, sync::Arc, thread, time::Duration};

use anyhow::Result;
use bytesize::ByteSize;
use futures::future::try_join_all;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::PolicyArgs;
use crate::{
    model::{Device, DeviceChoice, Model, ModelSource, Precision, device, load_runtime},
    service::{Duty, Service, Settings},
    store::Store,
};

#[derive(Clone, clap::Args)]
pub struct RuntimeArgs {
    /// A model to serve, as HUB_NAME_OR_PATH[:de-en,fr-en]. Repeat the flag, or separate them with ";". The first
    /// that serves a pair gets it [default: the catalog's]
    #[arg(long = "model", global = true, env = "PARLANCE_MODEL", value_name = "MODEL", value_delimiter = ';')]
    pub models: Vec<ModelSource>,

    /// Where to translate and train
    #[arg(long, global = true, env = "PARLANCE_DEVICE", value_enum, default_value_t)]
    pub device: DeviceChoice,

    /// The precision of the models' weights [default: int8 on the CPU, f16 on a GPU]
    #[arg(long, global = true, env = "PARLANCE_PRECISION", value_enum)]
    precision: Option<Precision>,

    /// The memory for models, versions and training, such as 4GiB. What was used longest ago is unloaded to stay under
    /// it [default: three quarters of the machine's or the container's]
    #[arg(long, global = true, env = "PARLANCE_MAX_MEMORY", value_name = "SIZE")]
    max_memory: Option<ByteSize>,

    /// Threads for translating, and as many of low priority for training [default: one for each core; at most 4 with a GPU]
    #[arg(long, global = true, env = "PARLANCE_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
}

impl RuntimeArgs {
    pub fn on_cpu(&self) -> Self {
        Self { device: DeviceChoice::Cpu, precision: None, ..self.clone() }
    }

    pub fn load_runtime(&self) -> Result<()> {
        load_runtime(self.device, self.precision)
    }

    /// The settings of a primary that always asks for a key. They depend on the device, so this loads the runtime.
    pub fn settings(&self, policy: &PolicyArgs) -> Result<Settings> {
        self.load_runtime()?;
        let device = device()?;
        let threads = self.threads.map_or_else(|| usual_threads(device), usize::from);
        let memory = machine_memory()?.min(device.own_memory()?.unwrap_or(u64::MAX));
        Ok(Settings {
            requires_key: true,
            operator_key: None,
            threads,
            precision: self.precision.unwrap_or(device.usual_precision()),
            memory_bytes: self.max_memory.map_or(memory / 4 * 3, |size| size.0),
            budget_seconds: policy.budget_seconds,
            quiet_period: Duration::from_secs(policy.quiet_seconds.into()),
            duty: Duty::Primary,
            limits: policy.limits.limits(threads),
        })
    }

    pub async fn open(&self, store: Store, settings: Settings, stopping: CancellationToken) -> Result<Arc<Service>> {
        let precision = settings.precision;
        let load = |source| async move { spawn_blocking(move || Model::load(&source, precision)).await? };
        let sources = self.models.iter().map(|source| source.clone().or_restored_in(&store.restored_models()));
        let models = try_join_all(sources.map(load)).await?;
        spawn_blocking(move || Service::open(store, models, settings, stopping)).await?
    }
}

/// Threads that share a GPU only queue its work, and each takes memory there.
fn usual_threads(device: Device) -> usize {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    if device == Device::Cuda { cores.min(4) } else { cores }
}

fn machine_memory() -> Result<u64> {
    let mut system = sysinfo::System::new()?;
    system.refresh_memory();
    Ok(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
}
