use anyhow::Result;
use serde_json::json;
use tickcell_client::Client;
use tickcell_model::{
    Key, Limits, Value,
    api::{JobDetail, JobSummary, KeyQuery, MAX_PAGE_SIZE},
};

use crate::{
    arguments::{Data, data_entry},
    connect::Remote,
    output::{Output, Text, counts, optional},
    run,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the jobs, in the order of their keys
    List {
        /// List no more than this many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a job's settings, data, triggers and lifetime counts
    Show(Job),
    /// Fire a job now. Data that is given overlays the job's, and is not stored
    Fire {
        #[command(flatten)]
        job: Job,
        /// Wait for the firing to end, and show its last run
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        data: Data,
    },
    /// Hold all of a job's triggers. Its live runs go on
    Pause(Job),
    /// End a pause. Nothing fires for the times that it covered, except a one-shot
    Resume(Job),
    /// Interrupt a job's live runs
    Interrupt(Job),
    /// Show a job's data, or change it
    Data {
        #[command(flatten)]
        job: Job,
        /// Set a key. The value is read as JSON if it is that, and otherwise as text
        #[arg(long, value_name = "KEY=VALUE", value_parser = data_entry)]
        set: Vec<(String, Value)>,
        /// Remove a key
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
    },
    /// Delete a job with its triggers and its data, and end its runs
    Delete(Job),
}

#[derive(clap::Args)]
pub(crate) struct Job {
    /// The job's group/name. A bare name is in the group DEFAULT
    key: Key,
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::List { limit } => {
                let jobs = list(&client, limit.unwrap_or(usize::MAX)).await?;
                output.show(&jobs, |text| table(text, &jobs))
            }
            Self::Show(Job { key }) => {
                let job = client.job(&key).await?;
                output.show(&job, |text| describe(text, &job))
            }
            Self::Fire { job: Job { key }, wait: true, data } => {
                let run = client.fire_and_wait(&key, data.into_map()?).await?;
                output.show(&run, |text| run::describe(text, &run, None))?;
                run::exit_status(&run)
            }
            Self::Fire { job: Job { key }, wait: false, data } => {
                let fired = client.fire(&key, data.into_map()?).await?;
                output.show(&fired, |text| {
                    text.line(format!("fired {key}, as firing {}", fired.firing))
                })
            }
            Self::Pause(Job { key }) => {
                output.show(&client.pause(&key).await?, |text| text.line(format!("paused {key}")))
            }
            Self::Resume(Job { key }) => {
                output.show(&client.resume(&key).await?, |text| text.line(format!("resumed {key}")))
            }
            Self::Interrupt(Job { key }) => {
                run::show_interrupted(&client.interrupt_job(&key).await?, output)
            }
            Self::Data { job: Job { key }, set, unset } => {
                let edits = unset.into_iter().map(|key| (key, Value::Null)).chain(set).collect();
                let data = if serde_json::Map::is_empty(&edits) {
                    client.job_data(&key).await?
                } else {
                    client.edit_data(&key, &edits).await?
                };
                output.show(&data, |text| {
                    data.iter().for_each(|(key, value)| text.row(&[key, value]))
                })
            }
            Self::Delete(Job { key }) => {
                client.delete_job(&key).await?;
                output.show(&json!({ "deleted": key }), |text| text.line(format!("deleted {key}")))
            }
        }
    }
}

async fn list(client: &Client, limit: usize) -> Result<Vec<JobSummary>> {
    let (mut jobs, mut query) = (Vec::new(), KeyQuery::default());
    while jobs.len() < limit {
        query.limit = Some(MAX_PAGE_SIZE.min(limit - jobs.len()));
        let page = client.jobs(&query).await?;
        jobs.extend(page.items);
        let Some(cursor) = page.next else { break };
        query.cursor = Some(cursor);
    }
    Ok(jobs)
}

fn state(job: &JobSummary) -> String {
    match (job.paused, job.running) {
        (true, 0) => "paused".into(),
        (true, running) => format!("paused, {running} running"),
        (false, 0) => "idle".into(),
        (false, running) => format!("{running} running"),
    }
}

fn table(text: &mut Text, jobs: &[JobSummary]) {
    if jobs.is_empty() {
        return text.line("no jobs; add some with `tickcell apply FILE`");
    }
    text.row(&[&"JOB", &"MODULE", &"STATE", &"NEXT FIRE", &"RUNS"]);
    for job in jobs {
        text.row(&[
            &job.key,
            &job.module,
            &state(job),
            &optional(job.next_fire),
            &counts(&job.runs),
        ]);
    }
}

fn describe(text: &mut Text, job: &JobDetail) {
    let Limits { fuel, memory, timeout } = job.spec.limits;
    text.field("job", &job.summary.key);
    text.field("description", &job.summary.description);
    text.field("module", &job.summary.module);
    text.field("source", &job.source);
    text.field("state", state(&job.summary));
    text.field("limits", format!("{fuel} fuel, {memory}, {timeout}"));
    text.field("data", json!(job.data));
    text.field("runs", counts(&job.summary.runs));
    if job.triggers.is_empty() {
        return;
    }
    text.line("");
    text.row(&[&"TRIGGER", &"SCHEDULE", &"STATE", &"NEXT FIRE"]);
    for trigger in &job.triggers {
        let next = optional(trigger.next_fire);
        text.row(&[&trigger.key, &trigger.spec.schedule_text(), &trigger.state, &next]);
    }
    if job.triggers_next.is_some() {
        text.line("…");
    }
}
