//! `parlance serve`.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use clap::builder::BoolishValueParser;
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    sync::watch,
    task::spawn_blocking,
};
use tokio_util::sync::CancellationToken;

use crate::{
    api::{self, App},
    cli::flags::{BucketArgs, DataDir, PolicyArgs, RuntimeArgs, publishing},
    service::{Duty, OperatorKey, Settings, claim_folder, has_stored_key},
    store::Store,
};

/// Under the 30 s after which Kubernetes kills.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

const MAKE_A_KEY: &str = "make one with `openssl rand -hex 32`";

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlance serve
  parlance serve --model google-t5/t5-small --data-dir /srv/parlance
  parlance serve --listen 0.0.0.0:8080    # needs a key in PARLANCE_API_KEY")]
pub struct Args {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, env = "PARLANCE_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:8080", value_parser = resolve)]
    listen: SocketAddr,

    #[command(flatten)]
    data_dir: DataDir,

    /// An unrestricted API key of 20 or more characters, which is not stored. Prefer the variable, since other users
    /// of the machine can read a flag
    #[arg(long, env = "PARLANCE_API_KEY", value_name = "KEY", hide_env_values = true)]
    api_key: Option<String>,

    /// Serve loopback as any other address: never without a key, and under any host name. Set it behind a proxy
    #[arg(long, env = "PARLANCE_REQUIRE_KEY", value_parser = BoolishValueParser::new())]
    require_key: bool,

    #[command(flatten)]
    runtime: RuntimeArgs,

    #[command(flatten)]
    policy: PolicyArgs,

    #[command(flatten)]
    bucket: BucketArgs,
}

fn resolve(address: &str) -> anyhow::Result<SocketAddr> {
    let first = address.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    first.context("write a host and a port, such as 127.0.0.1:8080")
}

impl Args {
    fn settings(&self) -> anyhow::Result<Settings> {
        let operator_key = self.api_key.as_deref().map(OperatorKey::new).transpose();
        Ok(Settings {
            requires_key: self.require_key || !self.listen.ip().is_loopback(),
            operator_key: operator_key.with_context(|| format!("cannot use PARLANCE_API_KEY; {MAKE_A_KEY}"))?,
            duty: self.bucket.duty(),
            ..self.runtime.settings(&self.policy)?
        })
    }
}

pub async fn until_signal(args: Args) -> anyhow::Result<()> {
    // Until the signals are caught, they end a first download of the runtime at once.
    args.runtime.load_runtime()?;
    let mut stop_signals = StopSignals::listen()?;
    // Unless this is caught, a write past `ulimit -f` ends the process instead of failing.
    let _file_too_large = signal(SignalKind::from_raw(libc::SIGXFSZ))?;
    let stopping = CancellationToken::new();
    let deadline = async {
        stop_signals.next().await;
        tracing::info!("stopping");
        stopping.cancel();
        // A second signal means now.
        tokio::time::timeout(DRAIN_TIMEOUT, stop_signals.next()).await.ok();
    };
    tokio::select! {
        drained = serve(args, stopping.clone()) => drained,
        () = deadline => Err(anyhow!("stopped with work unfinished")),
    }
}

/// Serves until `stopping` is cancelled and the work in hand is done.
pub async fn serve(args: Args, stopping: CancellationToken) -> anyhow::Result<()> {
    let settings = args.settings()?;
    let bucket = args.bucket.open()?;
    let store = Store::open(&args.data_dir.path()?)?;
    claim_folder(&store, settings.duty)?;
    // A replica's keys come from the bucket.
    let has_key = settings.operator_key.is_some() || settings.duty == Duty::Replica || has_stored_key(&store)?;
    ensure!(
        !settings.requires_key || has_key,
        "serving the network on {} needs an API key, and there is none; {MAKE_A_KEY}, and set PARLANCE_API_KEY to it",
        args.listen
    );
    let listener = TcpListener::bind(args.listen).await;
    let listener = listener.with_context(|| format!("cannot listen on {}; set --listen", args.listen))?;
    // Only commands need it, so a full disk need not keep the server from translating.
    if let Err(error) = store.announce(&local_url(listener.local_addr()?)) {
        tracing::warn!(%error, "cannot write the server's address to the data folder");
    }
    announce(&format!("listening on http://{}", listener.local_addr()?));

    // The listener answers while the models load, so that a first download does not look like a dead server.
    let (ready, service) = watch::channel(None);
    let app = App { service, limits: settings.limits, requires_key: settings.requires_key, metrics: Arc::default() };
    let http = tokio::spawn(api::serve(listener, app, stopping.clone()));
    let started = async {
        let service = args.runtime.open(store, settings, stopping.clone()).await?;
        let chooser = service.clone();
        spawn_blocking(move || chooser.start_choosing()).await??;
        anyhow::Ok((args.bucket.join(bucket, &service).await?, service))
    };
    let Some((publisher, service)) = stopping.run_until_cancelled(started).await.transpose()? else {
        return Ok(http.await??);
    };
    ready.send_replace(Some(service.clone()));
    announce("ready");
    Ok(publishing(publisher, async { tokio::join!(service.run_jobs(), http).1 }).await??)
}

/// How this machine reaches a server that may listen on all of its addresses.
fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{address}")
}

struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    fn listen() -> io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// Standard output holds these lines alone, for scripts to read. One that has read enough may close it.
fn announce(line: &str) {
    writeln!(io::stdout(), "{line}").ok();
}
