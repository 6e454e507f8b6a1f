//! Progress bars. They are on standard error, and only where that is a terminal.

use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};
use std::time::Duration;

use super::output::{note, word};
use crate::service::{Job, JobState};

const JOB_STEPS: f32 = 1000.0;

fn bar(length: u64, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants").progress_chars("━╸ ");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}

pub fn of_translation(bytes: u64) -> ProgressBar {
    let bar = bar(bytes, "{bar:30.cyan} {percent:>3}%  translating, {elapsed} so far");
    // A long file is one request, so only the time shows that work goes on.
    bar.enable_steady_tick(Duration::from_secs(1));
    bar
}

/// Where there is no terminal, it writes a line for each stage.
pub struct JobBar {
    bar: ProgressBar,
    stage: String,
    is_quiet: bool,
}

impl JobBar {
    pub fn new(is_quiet: bool) -> Self {
        Self { bar: bar(JOB_STEPS as u64, "{bar:30.cyan} {percent:>3}%  {wide_msg}"), stage: String::new(), is_quiet }
    }

    pub fn show(&mut self, job: &Job) {
        let stage = match (job.state, job.stage) {
            (JobState::Queued, _) => "queued (see `parlance jobs`)".to_owned(),
            (_, Some(stage)) => word(stage),
            (_, None) => return,
        };
        let left = job.eta_seconds.and_then(|seconds| Duration::try_from_secs_f32(seconds).ok());
        let left = left.map(|left| format!(", {} left", FormattedDuration(left))).unwrap_or_default();
        let loss = job.loss_curve.last().map(|loss| format!(", loss {loss:.2}")).unwrap_or_default();
        if self.bar.is_hidden() && !self.is_quiet && stage != self.stage {
            note(format!("{:>3.0}%  {stage}{left}", job.progress * 100.0));
        }
        self.bar.set_message(format!("{stage}{left}{loss}"));
        self.bar.set_position((job.progress * JOB_STEPS) as u64);
        self.stage = stage;
    }
}
