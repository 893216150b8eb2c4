//! One tenant's scheduling, as a pure state machine: no clock, disk or threads.
//!
//! The caller passes the time to an [`Engine`], takes the [`Output`], stores its changes, and only
//! then carries out its effects. Replaying the stored changes into a new engine, and calling
//! [`Engine::recover`], goes on from wherever the last one stopped.

mod account;
mod activity;
mod agenda;
mod apply;
mod calendar;
mod chain;
mod channel;
mod claim;
mod command;
mod entry;
mod events;
mod few;
mod finish;
mod health;
mod key_map;
mod module;
mod overlap;
mod overview;
mod pause;
mod plan;
mod query;
mod quota;
mod recover;
mod retire;
mod retry;
mod shard;
mod state;
mod tidy;
mod trigger_command;
mod weight;
mod why;

use std::{collections::BTreeMap, sync::Arc};

pub use account::Account;
use activity::Activities;
pub use apply::Submission;
pub use claim::{Pools, Room};
pub use recover::Fate;
use state::State;
use tickcell_model::{
    Change, CodeHash, Event, JobSpec, Pace, Run, RunId, RunRequest, Stop, Tally, Templates,
    Timestamp, TriggerSpec, Usage,
};

#[derive(Clone, Default)]
pub struct Engine {
    state: State,
    templates: (Templates<JobSpec>, Templates<TriggerSpec>),
    tally: Tally,
    output: Output,
    /// When the clock was last looked at, to notice that it stepped back.
    last_seen: Option<Timestamp>,
    /// Events are only made while someone listens.
    is_heard: bool,
    /// The last hour in which a run ended, with its number.
    usage: (u64, Usage),
    has_new_usage: bool,
    activities: Activities,
    /// Who is giving the present command.
    actor: Option<String>,
    firing_pace: Pace,
    /// Runs that have their outcome, and whose guest is yet to report its log and its usage.
    abandoned: BTreeMap<RunId, Arc<Run>>,
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    pub changes: Vec<Change>,
    /// To be carried out once the changes are on disk.
    pub effects: Vec<Effect>,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Start(RunRequest),
    /// A run that an earlier process gave to a worker, which may still have it.
    Adopt(RunRequest),
    Stop(RunId, Stop),
    /// A firing has ended, with this as its last run.
    Ended(Arc<Run>),
    Publish(Box<Event>),
    CodeRemoved(CodeHash),
    /// A channel has a new alert.
    Alerted,
}

impl Engine {
    /// Takes in a change that an earlier engine made. Nothing starts until
    /// [`recover`](Self::recover).
    pub fn replay(&mut self, change: &Change) {
        self.state.agenda.is_deferred = true;
        match change {
            Change::Tally(tally) => self.tally = *tally,
            Change::Usage(number, usage) => self.usage = (*number, *usage),
            Change::Activity(period, activity) => {
                self.activities.latest[*period as usize] = *activity
            }
            _ => self.state.apply(change),
        }
    }

    /// How many changes are in the output.
    pub fn unstored(&self) -> usize {
        self.output.changes.len()
    }

    pub fn take_output(&mut self) -> Output {
        self.flush_usage();
        self.flush_activity();
        if !self.output.changes.is_empty() {
            self.output.changes.push(Change::Tally(self.tally));
        }
        std::mem::take(&mut self.output)
    }

    /// The only way in which state changes, so that memory and the store cannot come to differ.
    fn record(&mut self, change: Change) {
        self.announce_change(&change);
        self.state.apply(&change);
        self.output.changes.push(change);
    }
}
