use anyhow::Result;
use serde_json::json;
use tickcell_model::{
    Key, WrittenTime,
    api::{Fire, JobDetail, JobSummary, Pausable, WhyQuery},
};

use crate::{
    arguments::{Data, Edits, Listing, blame_options},
    connect::Remote,
    output::{Output, Text, counts, optional},
    pausing::Which,
    run, trigger,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the jobs, in the order of their keys
    List(Listing),
    /// Show a job's settings, data, triggers and lifetime counts
    Show(Job),
    /// Tell why a job is not running, or what became of one of its times
    Why {
        #[command(flatten)]
        job: Job,
        /// A scheduled time, a minute or a day. Without an offset, it is in the trigger's zone
        #[arg(long, value_name = "TIME")]
        at: Option<WrittenTime>,
    },
    /// Fire a job now. Data that is given overlays the job's, and is not stored
    Fire {
        #[command(flatten)]
        job: Job,
        /// Wait for the firing to end, and show its last run
        #[arg(long)]
        wait: bool,
        /// For a day, firing with the same key again gives the same firing
        #[arg(long, value_name = "KEY", value_parser = header_text)]
        idempotency_key: Option<String>,
        /// One of its pool's workers, as `pool show` names it, in place of its route
        #[arg(long, value_name = "NAME")]
        worker: Option<String>,
        #[command(flatten)]
        data: Data,
    },
    /// Hold all of a job's triggers and retries. Its live runs go on
    Pause(Which),
    /// End a pause. Nothing fires for the times that it covered, except a one-shot
    Resume(Which),
    /// Interrupt a job's live runs, and end its firings that wait
    Interrupt(Job),
    /// Show a job's data, or change it
    Data {
        #[command(flatten)]
        job: Job,
        #[command(flatten)]
        edits: Edits,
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
            Self::List(listing) => {
                let (query, limit) = listing.into_query();
                let jobs = client.jobs(query, limit).await?;
                output.show(&jobs, |text| table(text, &jobs))
            }
            Self::Show(Job { key }) => {
                let job = client.job(&key).await?;
                output.show(&job, |text| describe(text, &job))
            }
            Self::Why { job: Job { key }, at } => {
                let why = client.why(&key, WhyQuery { at }).await?;
                output.show(&why, |text| text.line(&why.answer))
            }
            Self::Fire { job: Job { key }, wait, idempotency_key, worker, data } => {
                let (fire, once) =
                    (Fire { data: data.into_map()?, worker, wait }, idempotency_key.as_deref());
                if wait {
                    let run =
                        client.fire_and_wait(&key, fire, once).await.map_err(blame_options)?;
                    output.show(&run, |text| run::describe(text, &run))?;
                    return run::exit_status(&run);
                }
                let fired = client.fire(&key, fire, once).await.map_err(blame_options)?;
                output.show(&fired, |text| {
                    text.line(format!("fired {key}, as firing {}", fired.firing))
                })
            }
            Self::Pause(which) => which.set_paused(&client, Pausable::Job, true, output).await,
            Self::Resume(which) => which.set_paused(&client, Pausable::Job, false, output).await,
            Self::Interrupt(Job { key }) => {
                run::show_interrupted(&client.interrupt_job(&key).await?, output)
            }
            Self::Data { job: Job { key }, edits } => output.show_map(&match edits.into_map() {
                Some(edits) => client.edit_data(&key, &edits).await?,
                None => client.job_data(&key).await?,
            }),
            Self::Delete(Job { key }) => {
                client.delete_job(&key).await?;
                output.done("deleted", &key)
            }
        }
    }
}

fn state(job: &JobSummary) -> String {
    let running = format!("{} running", job.running);
    let states = [
        (job.paused, "paused"),
        (job.failing, "failing"),
        (job.overdue, "overdue"),
        (job.running > 0, &running),
    ];
    let states: Vec<_> =
        states.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word).collect();
    if states.is_empty() { "idle".into() } else { states.join(", ") }
}

fn table(text: &mut Text, jobs: &[JobSummary]) {
    if jobs.is_empty() {
        return text.line("no jobs; add some with `tickcell apply FILE`");
    }
    text.row(&[&"JOB", &"MODULE", &"STATE", &"NEXT FIRE", &"RUNS"]);
    for job in jobs {
        text.row(&[
            &job.key,
            &job.handler
                .as_ref()
                .map_or(optional(job.module.as_ref()), |it| format!("handler {it}")),
            &state(job),
            &optional(job.next_fire),
            &counts(&job.runs),
        ]);
    }
}

fn describe(text: &mut Text, job: &JobDetail) {
    text.field("job", &job.summary.key);
    text.field("description", &job.summary.description);
    text.field("module", optional(job.summary.module.as_ref()));
    text.field("source", &job.source);
    text.field("state", state(&job.summary));
    text.field("limits", job.spec.limits);
    text.fields(&job.spec, &["name", "group", "description", "module", "limits", "data"]);
    text.field("data", json!(job.data));
    text.field("runs", counts(&job.summary.runs));
    if job.triggers.is_empty() {
        return;
    }
    text.line("");
    trigger::table(text, &job.triggers);
    if job.triggers_next.is_some() {
        text.line("…");
    }
}

fn header_text(text: &str) -> Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    is_plain.then(|| text.into()).ok_or("use printable ASCII")
}
