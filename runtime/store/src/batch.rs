//! From changes to rows.

use bytes::Bytes;
use tickcell_model::{Change, Name};

use crate::{
    Table, Write,
    keys::{CONTEXT, Keys, PAUSED_GROUPS, TALLY},
    record::{self, definition, history, state},
};

/// Changes that are to be committed together.
#[derive(Debug, Default)]
pub struct Batch {
    writes: Vec<Write>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub fn add(&mut self, tenant: &Name, change: &Change) {
        use Table::{Code, Definitions, JobRuns, Logs, Runs, State};
        let keys = Keys(tenant);
        match change {
            Change::Tally(tally) => self.put(State, keys.only(TALLY), state::encode_tally(tally)),
            Change::Code(hash, code) => self.put(Code, keys.code(*hash), code.clone()),
            Change::Module(module) => {
                self.put(Definitions, keys.module(module), definition::encode_module(module));
            }
            Change::Context(context) => {
                self.put(Definitions, keys.only(CONTEXT), record::to_json(context))
            }
            Change::PausedGroups(groups) => {
                self.put(Definitions, keys.only(PAUSED_GROUPS), record::to_json(groups))
            }
            Change::Calendar(calendar) => {
                self.put(
                    Definitions,
                    keys.calendar(&calendar.spec.name),
                    definition::encode_calendar(calendar),
                );
            }
            Change::CalendarRemoved(name) => self.delete(Definitions, keys.calendar(name)),
            Change::Retired(key, Some(retired)) => {
                self.put(Definitions, keys.retired(key), record::to_json(retired))
            }
            Change::Retired(key, None) => self.delete(Definitions, keys.retired(key)),
            Change::Job(job) => {
                self.put(Definitions, keys.job(&job.key), definition::encode_job(job))
            }
            Change::JobState(key, job) => self.put(State, keys.job(key), state::encode_job(job)),
            Change::JobData(key, data) => {
                self.put(State, keys.job_data(key), record::to_json(data))
            }
            Change::JobRemoved(key) => {
                self.delete(Definitions, keys.job(key));
                self.delete(State, keys.job(key));
                self.delete(State, keys.job_data(key));
            }
            Change::Trigger(trigger) => {
                self.put(
                    Definitions,
                    keys.trigger(&trigger.key),
                    definition::encode_trigger(trigger),
                );
            }
            Change::TriggerState { key, progress, paused } => {
                self.put(State, keys.trigger(key), state::encode_trigger(progress, *paused));
            }
            Change::TriggerRemoved(key) => {
                self.delete(Definitions, keys.trigger(key));
                self.delete(State, keys.trigger(key));
            }
            Change::Firing(firing) => {
                self.put(State, keys.firing(firing.id), state::encode_firing(firing))
            }
            Change::FiringEnded(id) => self.delete(State, keys.firing(*id)),
            Change::Run(run) => {
                self.put(Runs, keys.run(run.id), history::encode_run(run));
                self.put(JobRuns, keys.job_run(&run.job, run.id), Bytes::new());
            }
            Change::Log(run, lines) => self.put(Logs, keys.run(*run), history::encode_log(lines)),
        }
    }

    /// The last write to each row, in the order of the rows.
    pub(crate) fn into_writes(self) -> Vec<Write> {
        let mut writes = self.writes;
        writes.sort_by(|a, b| (a.table, &a.key).cmp(&(b.table, &b.key)));
        writes.dedup_by(|later, kept| {
            let is_same_row = (later.table, &later.key) == (kept.table, &kept.key);
            if is_same_row {
                kept.value = later.value.take();
            }
            is_same_row
        });
        writes
    }

    fn put(&mut self, table: Table, key: Vec<u8>, value: impl Into<Bytes>) {
        self.writes.push(Write { table, key, value: Some(value.into()) });
    }

    fn delete(&mut self, table: Table, key: Vec<u8>) {
        self.writes.push(Write { table, key, value: None });
    }
}
