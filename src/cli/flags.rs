//! The flags of `parlance serve`.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::Context;
use clap::{Parser, builder::BoolishValueParser, value_parser};

use super::{bucket::BucketArgs, limits::LimitArgs, machine::Machine};
use crate::service::{MAX_BUDGET_SECONDS, OperatorKey, Settings};

pub const MAKE_A_KEY: &str = "make one with `openssl rand -hex 32`";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlance serve
  parlance serve --model google-t5/t5-small --data-dir /srv/parlance
  parlance serve --listen 0.0.0.0:8080    # needs a key in PARLANCE_API_KEY")]
pub struct Args {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, env = "PARLANCE_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = resolve)]
    pub listen: SocketAddr,

    #[command(flatten)]
    pub data_dir: DataDir,

    /// An unrestricted API key of 20 or more characters, which is not stored. Prefer the variable, since other users
    /// of the machine can read a flag
    #[arg(long, env = "PARLANCE_API_KEY", value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,

    /// Serve loopback as any other address: never without a key, and under any host name. Set it behind a proxy
    #[arg(long, env = "PARLANCE_REQUIRE_KEY", value_parser = BoolishValueParser::new())]
    require_key: bool,

    #[command(flatten)]
    pub machine: Machine,

    #[command(flatten)]
    rules: Rules,

    #[command(flatten)]
    pub bucket: BucketArgs,
}

// The flags that other commands do not have, and whose variables they heed when they work alone.
#[derive(Parser)]
pub struct Rules {
    /// The time that a job may take for each domain and pair, unless it names its own
    #[arg(long, env = "PARLANCE_BUDGET_SECONDS", value_name = "N", default_value_t = 600,
          value_parser = value_parser!(u32).range(1..=i64::from(MAX_BUDGET_SECONDS)))]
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

fn resolve(address: &str) -> anyhow::Result<SocketAddr> {
    let first = address.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    first.context("write a host and a port, such as 127.0.0.1:8080")
}

impl Args {
    pub fn settings(&self) -> anyhow::Result<Settings> {
        let operator_key = self.api_key.as_deref().map(OperatorKey::new).transpose();
        Ok(Settings {
            requires_key: self.require_key || !self.listen.ip().is_loopback(),
            operator_key: operator_key.with_context(|| format!("cannot use PARLANCE_API_KEY; {MAKE_A_KEY}"))?,
            duty: self.bucket.duty(),
            ..self.machine.start(&self.rules)?
        })
    }
}

impl Rules {
    pub fn from_variables() -> anyhow::Result<Self> {
        Self::try_parse_from(["parlance"]).context("a PARLANCE_* variable is wrong")
    }
}

impl DataDir {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let default = || Some(dirs::data_local_dir()?.join("parlance"));
        self.data_dir.clone().or_else(default).context("this user has no home folder; set --data-dir")
    }
}
