//! Why a job is not running, or did not run at some time: one plain answer.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Outcome, Run, RunId, RunState, TimeSpan, shorten};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Why {
    pub reason: Reason,
    /// A sentence, with its times in UTC.
    pub answer: String,
    /// The run that it speaks of.
    pub run: Option<RunId>,
}

/// Those of skipped runs are stored in this order, so a new one goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Paused,
    /// By an earlier firing of the job.
    Blocked,
    Misfired,
    Rescheduled,
    Quota,
    Suspended,
    Standby,
    /// The server runs as many as it may.
    NoSlot,
    /// By a calendar.
    Excluded,
    Running,
    Retrying,
    Succeeded,
    Failed,
    Interrupted,
    Vetoed,
    /// Its time has not come.
    Scheduled,
    /// For the job that it fires after.
    Waiting,
    /// It has no trigger, or none with that time.
    NotScheduled,
    Finished,
    /// The history of that time is gone.
    NoRecord,
    /// Its pool has none that can take it.
    NoWorker,
}

impl Reason {
    pub const OF_SKIPS: [Self; 5] =
        [Self::Paused, Self::Blocked, Self::Misfired, Self::Rescheduled, Self::Quota];

    pub fn because(self, answer: impl ToString) -> Why {
        Why { reason: self, answer: answer.to_string(), run: None }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Why {
    pub fn of(self, run: RunId) -> Self {
        Self { run: Some(run), ..self }
    }

    /// What became of a run's scheduled time.
    pub fn of_run(run: &Run) -> Self {
        let (id, time, gist) = (run.id, run.scheduled_at, run.gist());
        let gist = shorten(&gist, 300);
        let it = format!("Run {id}, for {time},");
        let why = match run.state {
            RunState::Running => Reason::Running.because(format!("{it} is running now.")),
            RunState::Ended(Outcome::Succeeded) => {
                let late = run.started_at.map_or(0, |start| start.since(time).as_secs());
                Reason::Succeeded.because(match (run.attempt, late) {
                    (1, 0) => format!("{it} succeeded."),
                    (1, _) => {
                        format!("{it} started {} late, and succeeded.", TimeSpan::from_secs(late))
                    }
                    (attempt, _) => format!("{it} succeeded in attempt {attempt}."),
                })
            }
            RunState::Ended(Outcome::Skipped) => {
                let times = match run.skipped.filter(|skipped| skipped.count > 1) {
                    Some(all) => format!("{} times from {time} to {} were", all.count, all.last),
                    None => format!("The time {time} was"),
                };
                let reason = run.skipped_for.unwrap_or(Reason::Misfired);
                reason.because(format!("{times} skipped: {gist}."))
            }
            RunState::Ended(Outcome::Interrupted) => {
                Reason::Interrupted.because(format!("{it} was interrupted: {gist}"))
            }
            RunState::Ended(Outcome::Vetoed) => {
                Reason::Vetoed.because(format!("{it} did not start: {gist}"))
            }
            RunState::Ended(outcome) => {
                Reason::Failed.because(format!("{it} {}: {gist}", outcome.in_words()))
            }
        };
        why.of(id)
    }
}
