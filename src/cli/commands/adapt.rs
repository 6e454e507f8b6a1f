//! `parlance adapt`.

use std::{
    path::{Path, PathBuf},
    pin::pin,
};

use anyhow::{Result, ensure};
use futures::{TryStreamExt, future::try_join_all};
use reqwest::multipart::Form;
use serde::Serialize;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    adapt::{Recipe, Role},
    cli::{
        client::{Ask, Client},
        connection::{Connection, Work},
        exit::Exit,
        files::text_of,
        flags::budget_seconds,
        output::{Output, note, word},
        progress::JobBar,
        report,
        upload_form::form_of,
    },
    service::{Corpus, Domain, GENERAL, Job, JobState, Uploaded, Version, check_domain_name, listed},
    text::{Lang, Pair},
};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlance adapt medical leaflets/ --lang de
  parlance adapt medical leaflets.de.zip leaflets.en.zip --pair en-de --budget-seconds 1800
  parlance adapt medical checked.tmx --role test
  parlance adapt general news.de.txt
  parlance adapt medical --recipe sun --no-activate")]
pub struct Args {
    /// The domain, which is created if it is new. Text for `general` is only stored
    #[arg(value_parser = domain_name)]
    domain: String,

    /// Files, archives and folders of its text. Without any, it learns from what it has
    files: Vec<PathBuf>,

    /// The language of the text [default: sort it by language]
    #[arg(short, long, requires = "files")]
    lang: Option<Lang>,

    /// The pair to adapt, such as en-de [default: the domain's, or the usual one into the text's language]
    #[arg(short, long)]
    pair: Option<Pair>,

    /// What the text is for. Only `train` starts a job
    #[arg(long, value_enum, default_value_t, requires = "files")]
    role: Role,

    /// The column of a table, or the field of JSON Lines, that holds the text
    #[arg(long, value_name = "NAME", requires = "files")]
    column: Option<String>,

    /// Keep lines as they are
    #[arg(long, requires = "files")]
    no_clean: bool,

    /// Store the text, and start no job
    #[arg(long, requires = "files")]
    upload_only: bool,

    #[command(flatten)]
    job: JobArgs,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Default, PartialEq, clap::Args)]
struct JobArgs {
    /// The most time to spend on each pair [default: the server's, which is 600]
    #[arg(long, value_name = "N", value_parser = budget_seconds())]
    budget_seconds: Option<u32>,

    /// A built-in recipe, or a .toml file [default: auto]
    #[arg(long, value_name = "NAME_OR_FILE")]
    recipe: Option<String>,

    /// Go on from this version's weights
    #[arg(long, value_name = "ID")]
    from_version: Option<String>,

    /// Another seed gives another version [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Leave the version inactive, even if the gate passes it
    #[arg(long)]
    no_activate: bool,
}

#[derive(Default, Serialize)]
struct Outcome {
    upload: Option<Uploaded>,
    job: Option<Job>,
    versions: Vec<Version>,
    /// As it is afterwards.
    domain: Option<Domain>,
}

fn domain_name(name: &str) -> Result<String> {
    ensure!(!Path::new(name).is_file(), "that is a file; the domain's name comes before the files");
    check_domain_name(name)?;
    Ok(name.to_owned())
}

impl Args {
    pub async fn run(&self, output: Output) -> Result<()> {
        let form = (!self.files.is_empty()).then(|| form_of(&self.files)).transpose()?;
        let recipe = self.job.recipe.as_deref().map(read_recipe).transpose()?;
        let trains = form.is_none() || !(self.upload_only || self.role != Role::Train || self.domain == GENERAL);
        if !trains && self.job != JobArgs::default() {
            return Err(Exit::Usage.because("usage", "this only stores text, so leave out the flags for a job"));
        }
        let adapt = async |client: &Client| {
            // What is wrong with the job must show before any text is stored.
            if let Some(id) = &self.job.from_version {
                client.get(&["versions", id]).reply().await?;
            }
            let mut outcome = Outcome::default();
            if let Some(form) = form {
                output.tell(&kept(outcome.upload.insert(self.upload(client, form).await?)))?;
            }
            if trains {
                let job = outcome.job.insert(self.train(client, recipe, output).await?);
                outcome.versions =
                    try_join_all(job.versions.iter().map(|id| client.get(&["versions", id]).ask())).await?;
            }
            outcome.domain = Some(client.get(&["domains", &self.domain]).ask().await?);
            Ok(outcome)
        };
        let outcome = self.connection.with(if trains { Work::Jobs } else { Work::Records }, adapt).await?;
        output.show(&outcome, Outcome::for_people)?;
        outcome.verdict()
    }

    async fn upload(&self, client: &Client, form: Form) -> Result<Uploaded> {
        let Self { lang, pair, role, column, .. } = self;
        let clean = !self.no_clean;
        let options = (("lang", lang), ("pair", pair), ("role", role), ("column", column), ("clean", clean));
        let request = client.post(&["domains", &self.domain, "corpora"]).query(&options).query(&[("adapt", false)]);
        request.multipart(form).ask().await
    }

    /// Returns the job once it has finished. Ctrl-C cancels it.
    async fn train(&self, client: &Client, recipe: Option<Recipe>, output: Output) -> Result<Job> {
        let JobArgs { budget_seconds, from_version, seed, no_activate, .. } = &self.job;
        let request = json!({
            "domains": [self.domain], "pairs": self.pair.map(|pair| [pair]), "recipe": recipe, "seed": seed,
            "budget_seconds": budget_seconds, "from_version": from_version, "activate": !no_activate,
        });
        let Job { id, .. } = client.post(&["jobs"]).json(&request).ask().await?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        tokio::select! {
            job = follow(client, &id, JobBar::new(output.json)) => return job,
            _ = interrupt.recv() => {}
        }
        note("Cancelling the job.");
        tokio::select! {
            reply = client.delete(&["jobs", &id]).reply() => reply?,
            _ = interrupt.recv() => return Err(Exit::Interrupted.because("interrupted", format!("{id} may go on"))),
        };
        Err(Exit::Interrupted.because("interrupted", format!("{id} is cancelled; the domain keeps its text")))
    }
}

fn read_recipe(name: &str) -> Result<Recipe> {
    let recipe =
        if name.ends_with(".toml") { Recipe::from_toml(&text_of(Path::new(name), None)?) } else { Recipe::named(name) };
    recipe.map_err(|error| Exit::Refused.because("invalid_recipe", error))
}

async fn follow(client: &Client, id: &str, mut bar: JobBar) -> Result<Job> {
    let mut events = pin!(client.get(&["jobs", id, "events"]).events::<Job>().await?);
    while let Some(job) = events.try_next().await? {
        if job.state.is_finished() {
            return Ok(job);
        }
        bar.show(&job);
    }
    Err(Exit::Unavailable.because("unreachable", format!("the server stopped; {id} goes on when it starts again")))
}

fn kept(upload: &Uploaded) -> String {
    let line = |Corpus { sentences, lang, source_lang, dropped, .. }: &Corpus| {
        let what = source_lang.map_or(format!("sentences in {lang}"), |source| format!("{source}-{lang} translations"));
        let dropped = listed(dropped.iter().map(|(reason, count)| format!("{count} ({})", word(reason))));
        format!("Kept {sentences} {what}{}{dropped}.\n", if dropped.is_empty() { "" } else { ", and dropped " })
    };
    let left_out = upload.files.iter().map(|report| &report.file).filter_map(|file| {
        Some(format!("Left out {}: {}\n", file.name.as_deref().unwrap_or("a file"), file.error.as_ref()?))
    });
    upload.corpora.iter().map(line).chain(left_out).collect()
}

impl Outcome {
    fn for_people(&self) -> String {
        let reports = self.versions.iter().map(|version| format!("\n{}", report::of(version)));
        reports.chain(self.domain.iter().map(report::advice)).collect()
    }

    fn verdict(&self) -> Result<()> {
        let blocked = self.versions.iter().flat_map(|it| &it.report.scores.goals).filter(|goal| !goal.verdict.passed);
        let blocked = listed(blocked.map(|goal| goal.pair));
        match &self.job {
            Some(Job { state: JobState::Failed, error, .. }) => {
                Err(Exit::Failed
                    .because("job_failed", format!("the job failed: {}", error.as_deref().unwrap_or_default())))
            }
            Some(Job { state: JobState::Cancelled, .. }) => {
                Err(Exit::Failed.because("job_cancelled", "the job was cancelled"))
            }
            _ if blocked.is_empty() => Ok(()),
            _ => Err(Exit::Blocked.because("blocked", format!("the gate blocked the version for {blocked}"))),
        }
    }
}
