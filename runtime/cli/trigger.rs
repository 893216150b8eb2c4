use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tickcell_host::Clock;
use tickcell_model::{
    Key, Name, TriggerSpec, WrittenTime,
    api::{Backfill, Pausable, TriggerDetail},
};

use crate::{
    arguments::{Data, Listing, as_table, blame_options},
    connect::Remote,
    output::{Output, Text, optional, plural},
    pausing::Which,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the triggers, in the order of their keys
    List {
        /// Only this job's
        #[arg(long, value_name = "KEY")]
        job: Option<Key>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show a trigger's settings, state and next time
    Show(Trigger),
    /// Give a job another trigger, or reschedule one. The options are a manifest's keys
    Add(Box<Add>),
    /// Hold a trigger
    Pause(Which),
    /// End a pause. Nothing fires for the times that it covered, except a one-shot
    Resume(Which),
    /// Fire a trigger for each of its times in a past range, in order
    Backfill {
        #[command(flatten)]
        trigger: Trigger,
        /// The first time or day, in the trigger's zone unless it has an offset
        #[arg(long, value_name = "TIME")]
        from: WrittenTime,
        /// The last time or day [default: now]
        #[arg(long, value_name = "TIME")]
        to: Option<WrittenTime>,
    },
    /// Delete a trigger. Its unfinished firings go on
    Delete(Trigger),
}

#[derive(clap::Args)]
pub(crate) struct Trigger {
    /// The trigger's group/name. A bare name is in the group DEFAULT
    key: Key,
}

#[derive(clap::Args, Serialize)]
pub(crate) struct Add {
    /// The job's group/name
    job: Key,
    /// The trigger's name [default: derived from the job's name and the schedule]
    #[arg(long)]
    name: Option<Name>,
    /// The trigger's group [default: the job's]
    #[arg(long)]
    group: Option<Name>,
    /// Reschedule the trigger of that name, if there is one
    #[arg(long, requires = "name")]
    #[serde(skip)]
    replace: bool,
    #[command(flatten)]
    #[serde(flatten)]
    rule: Rule,
    /// With --daily: the first time of day
    #[arg(long, value_name = "HH:MM", requires = "daily")]
    #[serde(skip)]
    from: Option<String>,
    /// With --daily: the last time of day
    #[arg(long, value_name = "HH:MM", requires = "daily")]
    #[serde(skip)]
    to: Option<String>,
    /// With --daily: days of the week, such as mon,fri
    #[arg(long, value_delimiter = ',', requires = "daily")]
    #[serde(skip)]
    days: Vec<String>,
    /// With --after: which endings set it off
    #[arg(long, value_name = "success|failure|any")]
    on: Option<String>,
    /// The zone of its times [default: UTC]
    #[arg(long)]
    zone: Option<String>,
    /// It fires from this time on
    #[arg(long, value_name = "TIME")]
    start: Option<String>,
    /// It fires from this long after now on
    #[arg(long, value_name = "SPAN")]
    start_after: Option<String>,
    /// It fires up to this time
    #[arg(long, value_name = "TIME")]
    end: Option<String>,
    /// The most firings in all
    #[arg(long, value_name = "N")]
    times: Option<u64>,
    /// Of triggers that are due together, the higher goes first [default: 5]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// The calendar whose times it leaves out
    #[arg(long, value_name = "NAME")]
    calendar: Option<String>,
    /// Delay each start by up to this long
    #[arg(long, value_name = "SPAN")]
    jitter: Option<String>,
    /// fire-once, skip, catch-up, restart or restart-remaining [default: fire-once]
    #[arg(long, value_name = "POLICY")]
    misfire: Option<String>,
    /// How late a time must be to misfire [default: 60s]
    #[arg(long, value_name = "SPAN")]
    misfire_threshold: Option<String>,
    /// What becomes of a time that daylight saving leaves out [default: shift]
    #[arg(long, value_name = "shift|skip")]
    dst_gap: Option<String>,
    /// Add it paused
    #[arg(long)]
    paused: bool,
    /// Any text
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    #[serde(skip)]
    data: Data,
}

#[derive(clap::Args, Serialize)]
#[group(required = true, multiple = false)]
struct Rule {
    /// A cron expression, in quotes
    #[arg(long, value_name = "EXPR")]
    cron: Option<String>,
    /// A fixed rhythm, such as 10s
    #[arg(long, value_name = "SPAN")]
    every: Option<String>,
    /// Once
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// An interval in the calendar's units, such as '5 months'
    #[arg(long, value_name = "INTERVAL")]
    calendar_interval: Option<String>,
    /// A rhythm that starts afresh each day, such as 72m
    #[arg(long, value_name = "SPAN")]
    daily: Option<String>,
    /// This long after each firing has ended
    #[arg(long, value_name = "SPAN")]
    fixed_delay: Option<String>,
    /// When this job's firing ends
    #[arg(long, value_name = "JOB")]
    after: Option<String>,
}

impl Add {
    fn into_spec(self) -> Result<TriggerSpec> {
        let mut table = json!(self);
        table["daily"] = json!({ "every": self.rule.daily, "from": self.from, "to": self.to, "days": self.days });
        table["data"] = json!(self.data.into_map()?);
        as_table(table)
    }
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::List { job, listing } => {
                let (query, limit) = listing.into_query();
                let triggers = client.triggers(job.as_ref(), query, limit).await?;
                output.show(&triggers, |text| table(text, &triggers))
            }
            Self::Show(Trigger { key }) => show(&client.trigger(&key).await?, output),
            Self::Add(add) => {
                let group = add.group.clone().unwrap_or(add.job.parts().0);
                let replaced =
                    add.name.as_ref().filter(|_| add.replace).map(|name| Key::new(&group, name));
                let spec = add.into_spec()?;
                let added = match replaced {
                    Some(key) => client.put_trigger(&key, &spec).await,
                    None => client.add_trigger(&spec).await,
                };
                show(&added.map_err(blame_options)?, output)
            }
            Self::Pause(which) => which.set_paused(&client, Pausable::Trigger, true, output).await,
            Self::Resume(which) => {
                which.set_paused(&client, Pausable::Trigger, false, output).await
            }
            Self::Backfill { trigger: Trigger { key }, from, to } => {
                let zone = client.trigger(&key).await?.spec.zone();
                // Today, as the last day, has not ended yet.
                let to = to.map(|to| to.last_instant(&zone)).filter(|to| *to < Clock::System.now());
                let range = Backfill { from: from.first_instant(&zone), to };
                let fired = client.backfill(&key, range).await?;
                output.show(&fired, |text| {
                    let ends = fired.times.first().zip(fired.times.last());
                    let ends =
                        optional(ends.map(|(first, last)| format!(", from {first} to {last}")));
                    text.line(format_args!("queued {}{ends}", plural(fired.times.len(), "firing")));
                })
            }
            Self::Delete(Trigger { key }) => {
                client.delete_trigger(&key).await?;
                output.done("deleted", &key)
            }
        }
    }
}

pub(crate) fn table(text: &mut Text, triggers: &[TriggerDetail]) {
    if triggers.is_empty() {
        return text.line("no triggers");
    }
    text.row(&[&"TRIGGER", &"JOB", &"SCHEDULE", &"STATE", &"NEXT FIRE"]);
    for TriggerDetail { key, job, spec, state, next_fire, .. } in triggers {
        text.row(&[key, job, &spec.schedule_text(), state, &optional(*next_fire)]);
    }
}

fn show(trigger: &TriggerDetail, output: Output) -> Result<()> {
    let zone = trigger.spec.zone();
    output.show(trigger, |text| {
        text.field("trigger", &trigger.key);
        text.field("job", &trigger.job);
        text.fields(&trigger.spec, &["name", "group"]);
        text.field("source", &trigger.source);
        text.field("state", trigger.state);
        text.field("previous fire", optional(trigger.previous_fire.map(|time| zone.display(time))));
        text.field("next fire", optional(trigger.next_fire.map(|time| zone.display(time))));
    })
}
