//! One module for each command.

pub mod adapt;
pub mod backup;
pub mod domains;
pub mod evaluate;
pub mod export;
pub mod jobs;
pub mod keys;
pub mod models;
pub mod serve;
pub mod translate;
pub mod versions;

use super::connection::Connection;

// The arguments of a command that lists things, unless an action says otherwise.
#[derive(clap::Args)]
pub struct Subcommands<Action: clap::Subcommand> {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    connection: Connection,
}
