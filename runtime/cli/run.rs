use std::time::Duration;

use anyhow::Result;
use tickcell_client::Client;
use tickcell_model::{
    DataChange, Key, Level, Limits, LogLine, Run, RunId, RunState, Timestamp,
    api::{Interrupted, RunQuery},
    shorten,
};

use crate::{
    arguments::past_time,
    connect::Remote,
    output::{AlreadyShown, Output, Text, optional},
};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List runs, newest first
    List {
        /// Only this job's
        #[arg(long, value_name = "KEY")]
        job: Option<Key>,
        /// Only those that are running, or that have this outcome
        #[arg(long)]
        state: Option<RunState>,
        /// Only those since a time, or since so long ago, such as 1h
        #[arg(long, value_name = "TIME", value_parser = past_time)]
        since: Option<Timestamp>,
        /// List no more than this many
        #[arg(long, value_name = "N", default_value_t = 50)]
        limit: usize,
    },
    /// Show one run
    Show { id: RunId },
    /// Print a run's log, as far as it has come
    Logs {
        id: RunId,
        /// Go on printing until the run has ended. With --json, all comes at the end
        #[arg(long, short)]
        follow: bool,
    },
    /// Interrupt a live run
    Interrupt { id: RunId },
    /// Give the firing of a run that did not succeed one more attempt
    Retry { id: RunId },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::List { job, state, since, limit } => {
                let query = RunQuery { job, state, since, ..RunQuery::default() };
                let runs = client.runs_up_to(query, limit).await?;
                output.show(&runs, |text| table(text, &runs))
            }
            Self::Show { id } => {
                let run = client.run(id).await?;
                output.show(&run, |text| describe(text, &run))
            }
            Self::Logs { id, follow } => logs(&client, id, follow, output).await,
            Self::Interrupt { id } => show_interrupted(&client.interrupt_run(id).await?, output),
            Self::Retry { id } => {
                let fired = client.retry(id).await?;
                output.show(&fired, |text| {
                    text.line(format!("retrying firing {} of {}", fired.firing, fired.job))
                })
            }
        }
    }
}

async fn logs(client: &Client, id: RunId, follow: bool, output: Output) -> Result<()> {
    let (mut unprinted, mut after) = (Vec::new(), 0);
    loop {
        let log = client.log(id, after).await?;
        let is_all = log.complete || !follow;
        after = log.lines.last().map_or(after, |line| line.number);
        unprinted.extend(log.lines);
        if is_all || !output.json {
            let lines = std::mem::take(&mut unprinted);
            output.show(&lines, |text| lines.iter().for_each(|line| text.line(log_text(line))))?;
        }
        if is_all {
            return Ok(());
        }
        tokio::time::sleep(FOLLOW_INTERVAL).await;
    }
}

pub(crate) fn exit_status(run: &Run) -> Result<()> {
    if run.succeeded() { Ok(()) } else { Err(AlreadyShown.into()) }
}

pub(crate) fn show_interrupted(interrupted: &Interrupted, output: Output) -> Result<()> {
    output.show(interrupted, |text| {
        if interrupted.runs.is_empty() {
            text.line("nothing is running");
        }
        interrupted.runs.iter().for_each(|id| text.line(format!("interrupting run {id}")));
    })
}

/// What the guest printed stays as it is, and other lines get their level.
pub(crate) fn log_text(line: &LogLine) -> String {
    match line.level {
        Level::Stdout | Level::Stderr => line.text.clone(),
        level => format!("[{level}] {}", line.text),
    }
}

pub(crate) fn describe(text: &mut Text, run: &Run) {
    let of = |used: String, limit: fn(Limits) -> String| {
        run.limits.map_or(used.clone(), |limits| format!("{used} of {}", limit(limits)))
    };
    text.field("run", run.id);
    text.field("job", &run.job);
    text.field("trigger", optional(run.trigger.as_ref()));
    text.field("module", optional(run.module.as_ref()));
    text.field("worker", optional(run.worker.as_ref()));
    text.field("shard", optional(run.shard.map(|it| format!("{} of {}", it.index, it.count))));
    let recovering = if run.recovering { ", recovering" } else { "" };
    text.field("firing", format!("{}, attempt {}{recovering}", run.firing, run.attempt));
    let parent = run.parent.as_ref().map(|parent| format!("{} ({})", parent.job, parent.outcome));
    text.field("after", optional(parent));
    text.field("state", run.state);
    text.field("scheduled", run.scheduled_at);
    text.field(
        "skipped",
        optional(run.skipped.map(|s| format!("{}, the last at {}", s.count, s.last))),
    );
    text.field("started", optional(run.started_at));
    if let Some(progress) = &run.progress {
        let total = optional(progress.total.map(|total| format!(" of {total}")));
        text.field("progress", format!("{}{total} {}", progress.done, progress.message));
    }
    if let Some(took) = took(run) {
        text.field("time", of(took, |limits| limits.timeout.to_string()));
    }
    if run.took().is_some() && run.module.is_some() {
        text.field("fuel", of(run.fuel.to_string(), |limits| limits.fuel.to_string()));
        text.field("memory", of(run.peak_memory.to_string(), |limits| limits.memory.to_string()));
    }
    let changes = run.changes.iter().flat_map(|changes| &*changes.0);
    let changes = changes.map(|DataChange { key, from, to }| format!("{key}: {from} → {to}\n"));
    text.field("changed", changes.collect::<String>());
    text.field("result", optional((!run.result.is_null()).then_some(&run.result)));
    text.field("error", optional(run.error.as_ref()));
}

fn took(run: &Run) -> Option<String> {
    Some(format!("{:.1?}", run.took()?))
}

fn table(text: &mut Text, runs: &[Run]) {
    if runs.is_empty() {
        return text.line("no runs");
    }
    text.row(&[&"RUN", &"JOB", &"STATE", &"SCHEDULED", &"TOOK", &"RESULT OR ERROR"]);
    for run in runs {
        let said = match (&run.error, run.skipped) {
            (Some(why), Some(skipped)) => format!("×{}: {why}", skipped.count),
            (Some(_), None) => run.gist(),
            (None, _) => optional((!run.result.is_null()).then_some(&run.result)),
        };
        let (took, said) = (optional(took(run)), shorten(&said, 70));
        text.row(&[&run.id, &run.job, &run.state, &run.scheduled_at, &took, &said]);
    }
}
