//! `parlance serve`.

use std::{
    io::{self, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use tokio::{
    net::TcpListener,
    signal::unix::{Signal, SignalKind, signal},
    sync::watch,
    task::spawn_blocking,
};
use tokio_util::sync::CancellationToken;

use crate::{
    api::{self, App},
    cli::{
        bucket::publishing,
        flags::{Args, MAKE_A_KEY},
    },
    service::{Duty, claim_folder, has_stored_key},
    store::Store,
};

/// Under the 30 s after which Kubernetes kills.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(25);

pub async fn until_signal(args: Args) -> anyhow::Result<()> {
    // Until the signals are caught, they end a first download of the runtime at once.
    args.machine.load_runtime()?;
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
        let service = args.machine.open(store, settings, stopping.clone()).await?;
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
