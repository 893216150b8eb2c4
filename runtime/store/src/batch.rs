//! From changes to rows.

use bytes::Bytes;
use tickcell_model::{AuditEntry, Change, Name, Run};

use crate::{
    Table, Write,
    keys::{CODE, CONTEXT, KEYED_FIRING, Keys, PAUSED_GROUPS, SECRET, TALLY, TOKEN},
    record::{self, definition, history, state},
};

/// Changes that are to be committed together.
#[derive(Debug, Default)]
pub struct Batch {
    writes: Vec<Write>,
    size: usize,
    history_size: usize,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    /// How many rows it writes, and how many bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.writes.len(), self.size)
    }

    /// How many bytes it adds to the history.
    pub fn history_size(&self) -> usize {
        self.history_size
    }

    pub fn append(&mut self, mut later: Self) {
        if self.is_empty() {
            *self = later;
            return;
        }
        self.writes.append(&mut later.writes);
        self.size += later.size;
        self.history_size += later.history_size;
    }

    /// The last step of deleting a tenant.
    pub fn forget_tenant(&mut self, tenant: &Name) {
        self.delete(Table::Definitions, Keys(tenant).tenant());
    }

    pub fn add(&mut self, tenant: &Name, change: &Change) {
        use Table::{Code, Definitions, Ledger, Logs, Runs, State};
        let keys = Keys(tenant);
        match change {
            Change::Tally(tally) => self.put(State, keys.only(TALLY), state::encode_tally(tally)),
            Change::Tenant(tenant) => self.put(Definitions, keys.tenant(), record::to_json(tenant)),
            Change::Token(hash, token) => {
                self.set(keys.named(TOKEN, hash.to_string()), token.as_ref().map(record::to_json));
            }
            Change::Secret(name, secret) => {
                self.set(
                    keys.named(SECRET, name.as_str()),
                    secret.as_deref().map(definition::encode_secret),
                );
            }
            Change::KeyedFiring(key, keyed) => {
                self.set(keys.named(KEYED_FIRING, &**key), keyed.as_ref().map(record::to_json));
            }
            Change::Audit(entry) => {
                self.put(Ledger, keys.audit(entry.number), record::to_json(entry));
                if let Some(oldest) = entry.number.checked_sub(AuditEntry::MAX_KEPT) {
                    self.delete(Ledger, keys.audit(oldest));
                }
            }
            Change::Usage(number, usage) => {
                self.put(
                    Ledger,
                    keys.usage(usage.hour, *number),
                    state::encode_usage(*number, usage),
                );
            }
            Change::Code(code) => {
                self.put(Definitions, keys.named(CODE, code.hash.0), record::to_json(code))
            }
            Change::CodeChunk(hash, index, chunk) => {
                self.put(Code, keys.chunk(*hash, *index), chunk.clone())
            }
            Change::CodeRemoved(code) => {
                self.delete(Definitions, keys.named(CODE, code.hash.0));
                code.chunks().for_each(|index| self.delete(Code, keys.chunk(code.hash, index)));
            }
            Change::ModuleRemoved(module) => self.delete(Definitions, keys.module(module)),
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
            Change::Retired(key, retired) => {
                self.set(keys.retired(key), retired.as_ref().map(record::to_json))
            }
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
                let record = history::encode_run(run);
                self.history_size += self.index(keys, run, record.len());
                self.put(Runs, keys.run(run.id), record);
            }
            Change::Log(run, lines) => {
                let record = history::encode_log(lines);
                self.index(keys, run, history::encode_run(run).len() + record.len());
                self.history_size += record.len();
                self.put(Logs, keys.run(run.id), record);
            }
        }
    }

    /// Returns the size with the keys'.
    fn index(&mut self, keys: Keys, run: &Run, size: usize) -> usize {
        let key = keys.job_run(&run.job, run.id);
        let size = size + 2 * key.len();
        self.put(Table::JobRuns, key, history::Summary::of(run, size).encode());
        size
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
        let value = value.into();
        self.size += value.len();
        self.writes.push(Write { table, key, value: Some(value) });
    }

    /// Writes a row of `Definitions`, or deletes it.
    fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) {
        match value {
            Some(value) => self.put(Table::Definitions, key, value),
            None => self.delete(Table::Definitions, key),
        }
    }

    pub(crate) fn delete(&mut self, table: Table, key: Vec<u8>) {
        self.writes.push(Write { table, key, value: None });
    }
}
