//! The log, on standard error. It never holds users' text.

use std::{
    io::{self, IsTerminal},
    panic,
};

use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

const FILTER_VARIABLE: &str = "PARLANCE_LOG";
pub const FOR_A_SERVER: &str = "warn,parlance=info";
pub const FOR_A_COMMAND: &str = "warn";
/// The crates that may log, whatever the filter says. Parsers quote their input, and HTTP libraries their headers.
const TRUSTED: [&str; 3] = ["parlance", "ort", "sled"];

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// One object a line
    Json,
}

pub fn start(format: Format, default_filter: &str) {
    let filter = EnvFilter::try_from_env(FILTER_VARIABLE).unwrap_or_else(|_| EnvFilter::new(default_filter));
    let trusted = filter_fn(|line| line.target().split("::").next().is_some_and(|name| TRUSTED.contains(&name)));
    // Reporting that a line cannot be written, as to a full disk, would panic.
    let lines = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match format {
        Format::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
        Format::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(filter).with(trusted).with(lines).init();

    // A formatted message, such as that of a slice out of bounds, can quote the text at hand. A fixed one cannot.
    panic::set_hook(Box::new(|panic| {
        let message = panic.payload().downcast_ref::<&str>().copied().unwrap_or("(message withheld)");
        let location = panic.location().map(ToString::to_string).unwrap_or_default();
        tracing::error!("a bug at {location}: {message}");
    }));
}
