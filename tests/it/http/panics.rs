//! A panic fails only the request or job in which it happens. The server runs in this process, where a subscriber to
//! its log can panic in the middle of its work.

use std::{mem, sync::Arc};

use clap::Parser;
use parking_lot::Mutex;
use parlance::{
    cli::{ServeArgs, serve},
    decode::Guide,
    model::{Model, Precision, Token},
    store::server_of,
    translate::{Options, Translator},
};
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::{Event, Subscriber, field::Field};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use super::{ENOUGH, english, german, recipe};
use crate::server::{Reply, TINY_MODEL, id, wait_until};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    serve: ServeArgs,
}

/// Panics at the next line of the log that has this message.
#[derive(Clone, Default)]
struct Trap(Arc<Mutex<Option<&'static str>>>);

impl<S: Subscriber> Layer<S> for Trap {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &Field, value: &dyn std::fmt::Debug| {
            let sprung = self.0.lock().take_if(|message| *message == format!("{value:?}"));
            assert!(sprung.is_none(), "Confidential");
        });
    }
}

#[test]
fn the_server_outlives_a_panic_in_a_request_or_a_job() {
    let (trap, folder, stopping) = (Trap::default(), tempfile::tempdir().unwrap(), CancellationToken::new());
    let dispatch = tracing::Dispatch::new(tracing_subscriber::registry().with(trap.clone()));
    // With just one subscriber, tracing lets whichever thread logs a line first decide whether any wants it.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let subscribe = move || mem::forget(tracing::dispatcher::set_default(&dispatch));
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().on_thread_start(subscribe).build().unwrap();
    let data_dir = format!("--data-dir={}", folder.path().display());
    let flags = Flags::parse_from(["serve", "--listen=127.0.0.1:0", "--threads=1", "--model", TINY_MODEL, &data_dir]);
    let server = runtime.spawn(serve(flags.serve, stopping.clone()));
    wait_until(|| folder.path().join("address").exists());
    let url = server_of(folder.path()).unwrap();
    let client = Client::builder().no_proxy().timeout(None).build().unwrap();
    let get = |path: &str| Reply::to(client.get(format!("{url}{path}")));
    let post = |path: &str, body: String| Reply::to(client.post(format!("{url}{path}")).body(body));
    wait_until(|| get("/ready").status == 200);

    *trap.0.lock() = Some("a backup begins");
    assert!(!get("/v1/backup").problem(500, "internal", "bug").to_string().contains("Confidential"));
    assert_eq!(get("/v1/backup").status, 200);

    post("/v1/domains/ward/corpora?lang=de&adapt=false", german(ENOUGH)).json(201);
    let run_job = || -> Value {
        let job = post("/v1/jobs", json!({"domains": ["ward"], "recipe": recipe(2)}).to_string()).json(202);
        get(&format!("/v1/jobs/{}/events", id(&job)));
        get(&format!("/v1/jobs/{}", id(&job))).json(200)
    };
    for message in ["a job starts", "a version is published"] {
        *trap.0.lock() = Some(message);
        let job = run_job();
        assert!(job["state"] == "failed" && job["error"].as_str().unwrap().contains("bug"), "{job}");
        assert_eq!(get("/v1/versions").json(200)["items"], json!([]));
    }
    assert_eq!(run_job()["state"], "succeeded");
    stopping.cancel();
    runtime.block_on(server).unwrap().unwrap();
}

struct PanickingGuide;

impl Guide for PanickingGuide {
    fn choices(&self) -> usize {
        2
    }

    fn bonus(&self, _: &[Token], _: Token) -> f32 {
        panic!("on purpose")
    }
}

#[test]
fn a_worker_outlives_a_panic_in_its_batch() {
    let model = Model::load(&TINY_MODEL.parse().unwrap(), Precision::Int8).unwrap();
    let (translator, options) = (Translator::start(1).unwrap(), Options::new(model, "en-de".parse().unwrap()));
    let translate = |guide| translator.translate_blocking(vec![english(0..1)], &options, guide);
    let (before, guide): (_, Arc<dyn Guide>) = (translate(None).unwrap(), Arc::new(PanickingGuide));
    assert!(translate(Some(&guide)).unwrap_err().to_string().contains("the model failed"));
    assert_eq!(translate(None).unwrap(), before);
}
