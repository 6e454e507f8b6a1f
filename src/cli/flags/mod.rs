//! Flags that several commands share, and what they set up.

mod bucket;
mod limits;
mod runtime;

use std::path::PathBuf;

use anyhow::Context;
use clap::{Parser, builder::RangedI64ValueParser, error::ContextKind, value_parser};

use self::limits::LimitArgs;
pub use self::{
    bucket::{BucketArgs, publishing},
    runtime::RuntimeArgs,
};
use super::exit::Exit;
use crate::service::MAX_BUDGET_SECONDS;

// Only `serve` has these flags. A command that works alone heeds their variables.
#[derive(Parser)]
pub struct PolicyArgs {
    /// The time that a job may take for each domain and pair, unless it names its own
    #[arg(long, env = "PARLANCE_BUDGET_SECONDS", value_name = "N", default_value_t = 600,
          value_parser = budget_seconds())]
    pub budget_seconds: u32,

    /// How long after a domain's last upload its automatic job starts
    #[arg(long, env = "PARLANCE_QUIET_SECONDS", value_name = "N", default_value_t = 3)]
    pub quiet_seconds: u32,

    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(clap::Args)]
pub struct DataDir {
    /// The folder for everything that users store [default: "parlance" in the user's data folder]
    #[arg(long, global = true, env = "PARLANCE_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

pub fn budget_seconds() -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(MAX_BUDGET_SECONDS))
}

impl PolicyArgs {
    pub fn from_variables() -> anyhow::Result<Self> {
        Self::try_parse_from(["parlance"]).map_err(|error| {
            let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
            let name = flag.trim_matches('-').split(' ').next().unwrap_or_default().replace('-', "_").to_uppercase();
            Exit::Usage.because("usage", format!("PARLANCE_{name} is wrong; see `parlance serve --help`"))
        })
    }
}

impl DataDir {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("parlance"));
        self.data_dir.clone().or_else(default).context("this user has no home folder; set --data-dir")
    }
}
