//! The command line. Every command but `serve` is a client of the HTTP API.

mod batches;
mod client;
mod commands;
mod connection;
mod delivery;
mod documents;
mod exit;
mod files;
mod flags;
mod logging;
mod output;
mod progress;
mod report;
mod upload_form;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::commands::serve::{Args as ServeArgs, serve};
use self::{
    commands::{Subcommands, adapt, backup, domains, evaluate, export, jobs, keys, models, serve, translate, versions},
    output::Output,
};
use crate::{
    model::forbid_telemetry,
    text::{PDF_COMMAND, print_pdf},
};

const AFTER_HELP: &str = "\
Examples:
  parlance serve
  parlance adapt medical leaflets/ --lang de
  echo 'The patient has a fever.' | parlance translate --target de --domain medical

Commands go through the server that holds the data folder, or work on the folder alone if none does.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 input refused, 4 key missing or not allowed, 5 server unreachable or
busy, 6 the gate blocked the version, 130 interrupted";

#[derive(Parser)]
#[command(name = "parlance", version, about, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Print results, and errors, as JSON
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,

    /// How the log is written
    #[arg(
        long,
        global = true,
        env = "PARLANCE_LOG_FORMAT",
        value_name = "FORMAT",
        value_enum,
        default_value_t,
        help_heading = "Output"
    )]
    log_format: logging::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Run the translation server and its web page
    Serve(Box<ServeArgs>),
    /// Translate standard input or files
    Translate(translate::Args),
    /// Learn a domain from files of its text, and print the report
    Adapt(adapt::Args),
    /// Score the plain model and a version on translations of your own
    Evaluate(evaluate::Args),
    /// List, read and delete domains, and set their glossaries
    #[command(after_help = domains::EXAMPLES)]
    Domains(Subcommands<domains::Action>),
    /// List and cancel jobs
    #[command(after_help = jobs::EXAMPLES)]
    Jobs(Subcommands<jobs::Action>),
    /// List, read, activate, roll back, import and delete versions
    #[command(after_help = versions::EXAMPLES)]
    Versions(Subcommands<versions::Action>),
    /// Save a version as a bundle, or as a whole model
    Export(export::Args),
    /// List the models, or download them for a machine with no network
    #[command(after_help = models::EXAMPLES)]
    Models(Subcommands<models::Action>),
    /// List, make and delete API keys
    #[command(after_help = keys::EXAMPLES)]
    Keys(Subcommands<keys::Action>),
    /// Copy a data folder to one file, even while it is served
    Backup(backup::BackupArgs),
    /// Fill an empty data folder from a backup
    Restore(backup::RestoreArgs),
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  source <(parlance completions bash)\n  \
        parlance completions fish > ~/.config/fish/completions/parlance.fish")]
    Completions { shell: clap_complete::Shell },
    #[command(name = PDF_COMMAND, hide = true)]
    PrintPdf { bytes: u64, seconds: u64 },
}

pub fn run() -> ExitCode {
    forbid_telemetry();
    let Cli { command, json, log_format } = Cli::parse();
    let is_server = matches!(command, Command::Serve(_));
    logging::start(log_format, if is_server { logging::FOR_A_SERVER } else { logging::FOR_A_COMMAND });
    let output = Output { json };
    let Err(error) = command.run(output) else { return ExitCode::SUCCESS };
    let failure = exit::Failure::of(&error);
    match log_format {
        _ if failure.is_quiet() => {}
        logging::Format::Json if !json => tracing::error!("{failure}"),
        _ => output.complain(&failure),
    }
    failure.exit_code()
}

impl Command {
    fn run(self, output: Output) -> anyhow::Result<()> {
        match self {
            Self::Serve(args) => block_on(serve::until_signal(*args)),
            Self::Translate(args) => block_on(args.run(output)),
            Self::Adapt(args) => block_on(args.run(output)),
            Self::Evaluate(args) => block_on(args.run(output)),
            Self::Domains(args) => block_on(args.run(output)),
            Self::Jobs(args) => block_on(args.run(output)),
            Self::Versions(args) => block_on(args.run(output)),
            Self::Export(args) => block_on(args.run(output)),
            Self::Models(args) => block_on(args.run(output)),
            Self::Keys(args) => block_on(args.run(output)),
            Self::Backup(args) => block_on(args.run(output)),
            Self::Restore(args) => args.run(output),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "parlance", &mut script);
                output::write(&String::from_utf8(script)?)
            }
            Self::PrintPdf { bytes, seconds } => Ok(print_pdf(bytes, seconds)?),
        }
    }
}

fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(work);
    // A download or an upload that is still going is safe to abandon, and may take long.
    runtime.shutdown_background();
    result
}
