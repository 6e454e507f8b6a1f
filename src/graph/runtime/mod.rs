//! Chooses the device, and loads the onnxruntime that suits it. A process has one of each.

mod driver;
mod packages;

use std::{
    env,
    sync::{Once, OnceLock},
};

use anyhow::{Context, Result, anyhow, ensure};
use ort::{environment::Environment, logging::LogLevel, memory::AllocationDevice, session::builder::SessionBuilder};

use super::{Precision, session};

/// Where graphs of standard operators run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Device {
    Cpu,
    /// The first GPU that CUDA shows.
    Cuda,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, clap::ValueEnum)]
pub enum DeviceChoice {
    /// An NVIDIA GPU if one works, and otherwise the CPU
    #[default]
    Auto,
    Cpu,
    Cuda,
}

pub struct Runtime {
    pub environment: &'static Environment,
    pub device: Device,
}

static RUNTIME: OnceLock<Result<Runtime>> = OnceLock::new();

/// A program calls it before it starts threads, because it sets an environment variable.
pub fn forbid_telemetry() {
    static FORBIDDEN: Once = Once::new();
    // SAFETY: this runs once, and a program can run it while it has one thread.
    FORBIDDEN.call_once(|| unsafe { env::set_var("ORT_DISABLE_TELEMETRY", "1") });
}

/// Puts it in the user's cache, whether or not this machine has a GPU.
pub fn fetch_cuda_runtime() -> Result<()> {
    packages::fetch(&packages::CUDA).map(drop)
}

/// Loads onnxruntime for a device. Without this call, the first session loads it for the CPU.
pub fn load_runtime(choice: DeviceChoice, precision: Option<Precision>) -> Result<()> {
    let only_cpu = precision == Some(Precision::Int8);
    ensure!(!(only_cpu && choice == DeviceChoice::Cuda), "int8 runs only on the CPU; leave out --precision");
    loaded(if only_cpu { DeviceChoice::Cpu } else { choice }).map(drop)
}

pub fn environment() -> Result<&'static Environment> {
    Ok(runtime()?.environment)
}

pub fn device() -> Result<Device> {
    Ok(runtime()?.device)
}

pub fn runtime() -> Result<&'static Runtime> {
    loaded(DeviceChoice::Cpu)
}

fn loaded(choice: DeviceChoice) -> Result<&'static Runtime> {
    RUNTIME.get_or_init(|| load(choice)).as_ref().map_err(|error| anyhow!("{error:#}"))
}

fn load(choice: DeviceChoice) -> Result<Runtime> {
    forbid_telemetry();
    match choice {
        DeviceChoice::Cpu => on_cpu(),
        DeviceChoice::Cuda => driver::find_gpu().and_then(|gpu| on_gpu(&gpu)).context("cannot use --device cuda"),
        DeviceChoice::Auto => match driver::find_gpu() {
            Ok(gpu) => on_gpu(&gpu).or_else(|error| {
                tracing::warn!("using the CPU, since the GPU {gpu} does not work: {error:#}");
                on_cpu()
            }),
            Err(reason) => {
                tracing::info!("using the CPU, since {reason:#}");
                on_cpu()
            }
        },
    }
}

fn on_cpu() -> Result<Runtime> {
    Ok(Runtime { environment: open(&packages::CPU)?, device: Device::Cpu })
}

fn on_gpu(name: &str) -> Result<Runtime> {
    let runtime = Runtime { environment: open(&packages::CUDA)?, device: Device::Cuda };
    session::try_out(&runtime).context("onnxruntime cannot compute on the GPU")?;
    tracing::info!("using the GPU {name}, through CUDA");
    Ok(runtime)
}

/// The first library that loads stays. After a failed try of a GPU that is the GPU's, which serves the CPU too.
fn open(builds: &[packages::Build]) -> Result<&'static Environment> {
    static ENVIRONMENT: OnceLock<Environment> = OnceLock::new();
    if let Some(environment) = ENVIRONMENT.get() {
        return Ok(environment);
    }
    let library = env::var_os("ORT_DYLIB_PATH").map_or_else(|| packages::prepare(builds), |path| Ok(path.into()))?;
    let builder = ort::init_from(&library).with_context(|| format!("cannot load {}", library.display()))?;
    let environment = builder.with_telemetry(false).build()?;
    environment.set_log_level(LogLevel::Error);
    Ok(ENVIRONMENT.get_or_init(|| environment))
}

impl Device {
    /// The bytes of memory that it has apart from the machine's.
    pub fn own_memory(self) -> Result<Option<u64>> {
        (self == Self::Cuda).then(driver::gpu_memory).transpose()
    }

    /// The fastest that it has.
    pub fn usual_precision(self) -> Precision {
        match self {
            Self::Cpu => Precision::Int8,
            Self::Cuda => Precision::F16,
        }
    }

    pub(super) fn memory(self) -> AllocationDevice<'static> {
        match self {
            Self::Cpu => AllocationDevice::CPU,
            Self::Cuda => AllocationDevice::CUDA,
        }
    }
}

impl Runtime {
    /// For a session on the device.
    pub fn session_builder(&self) -> Result<SessionBuilder> {
        let cuda = (self.device == Device::Cuda).then(|| ort::ep::CUDA::default().build().error_on_failure());
        let builder = ort::session::Session::builder(self.environment)?;
        builder.with_execution_providers(cuda.as_slice()).map_err(|error| anyhow!("{error}"))
    }
}
