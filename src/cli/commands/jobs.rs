//! `parlance jobs`.

use anyhow::Result;

use super::Subcommands;
use crate::{
    cli::{
        client::{Ask, Client, all_pages},
        connection::Work,
        output::{Output, local_time, table, word},
    },
    service::{Job, listed},
};

pub const EXAMPLES: &str = "Examples:\n  parlance jobs\n  parlance jobs cancel JOB_ID";

#[derive(clap::Subcommand)]
pub enum Action {
    /// List them, newest first. This is the default
    List,
    /// Stop a job, or take it out of the queue
    Cancel { id: String },
}

impl Subcommands<Action> {
    pub async fn run(&self, output: Output) -> Result<()> {
        let run = async |client: &Client| match &self.action {
            None | Some(Action::List) => output.show(&all_pages(|| client.get(&["jobs"])).await?, |jobs| list(jobs)),
            Some(Action::Cancel { id }) => {
                output.show(&client.delete(&["jobs", id]).ask().await?, |_: &Job| format!("Cancelled {id}."))
            }
        };
        self.connection.with(Work::Records, run).await
    }
}

fn list(jobs: &[Job]) -> String {
    if jobs.is_empty() {
        return "There are no jobs.".to_owned();
    }
    let row = |job: &Job| {
        let goals = listed(job.scenarios.iter().map(|goal| format!("{} {}", goal.domain, goal.pair)));
        let state = job.stage.map_or(word(job.state), |stage| format!("{}, {:.0}%", word(stage), job.progress * 100.0));
        [
            job.id.to_string(),
            local_time(job.created_at),
            goals,
            state,
            job.error.clone().unwrap_or(listed(&job.versions)),
        ]
    };
    table(["Job", "Made", "For", "State", "Result"], jobs.iter().map(row))
}
