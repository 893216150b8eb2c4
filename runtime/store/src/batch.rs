//! From changes to rows.

use tickcell_model::{AuditEntry, Change, Name, Outcome, Run, RunState};

use crate::{
    Write,
    block::Block,
    keys::{self, *},
    record::{definition, history, state, to_json},
};

/// Before it is compressed.
const BLOCK_SIZE: usize = 64 << 10;
/// No record is empty.
const DELETED: &[u8] = &[];

type ByTenant<T> = Vec<(Name, T)>;

/// Changes that are to be committed together.
#[derive(Debug, Default)]
pub struct Batch {
    /// To the list of tenants.
    listings: ByTenant<Write>,
    /// Compressed.
    blocks: ByTenant<Vec<u8>>,
    /// The rows after those, which are one tenant's.
    open: Block,
    tenant: Option<Name>,
    rows: usize,
    /// Of `blocks`.
    size: usize,
    history_size: usize,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.rows == 0 && self.listings.is_empty()
    }

    /// How many rows it writes, and about how many bytes they take on disk.
    pub fn size(&self) -> (usize, usize) {
        (self.rows, self.size + self.open.size())
    }

    /// How many bytes it adds to the history.
    pub fn history_size(&self) -> usize {
        self.history_size
    }

    pub fn append(&mut self, mut later: Self) {
        if later.is_empty() {
            return;
        }
        self.close_block();
        self.listings.append(&mut later.listings);
        self.blocks.append(&mut later.blocks);
        (self.open, self.tenant) = (later.open, later.tenant);
        self.rows += later.rows;
        self.size += later.size;
        self.history_size += later.history_size;
    }

    /// The last step of deleting a tenant.
    pub fn forget_tenant(&mut self, tenant: &Name) {
        self.listings.push((tenant.clone(), Write::delete(listing(tenant))));
    }

    pub fn add(&mut self, tenant: &Name, change: &Change) {
        self.turn_to(tenant);
        match change {
            Change::Tally(tally) => self.put([TALLY], state::encode_tally(tally)),
            Change::Tenant(def) => {
                self.listings.push((tenant.clone(), Write::put(listing(tenant), to_json(def))))
            }
            Change::Token(hash, token) => {
                self.set(named(TOKEN, hash.to_string()), token.as_ref().map(to_json));
            }
            Change::Secret(name, secret) => {
                let record = secret.as_deref().map(definition::encode_secret);
                self.set(named(SECRET, name.as_str()), record);
            }
            Change::Pool(name, pool) => {
                self.set(named(POOL, name.as_str()), pool.as_ref().map(to_json))
            }
            Change::KeyedFiring(key, keyed) => {
                self.set(named(KEYED_FIRING, &**key), keyed.as_ref().map(to_json));
            }
            Change::Audit(entry) => {
                self.put(numbered(AUDIT, entry.number), to_json(entry));
                if let Some(oldest) = entry.number.checked_sub(AuditEntry::MAX_KEPT) {
                    self.delete(numbered(AUDIT, oldest));
                }
            }
            Change::Usage(number, usage) => {
                self.put(keys::usage(usage.hour, *number), state::encode_usage(*number, usage));
            }
            Change::Activity(period, it) => {
                self.put(activity(*period, it.start), state::encode_activity(it))
            }
            Change::Channel(name, channel) => {
                self.set(named(CHANNEL, name.as_str()), channel.as_ref().map(to_json))
            }
            Change::Alert(channel, number, it) => {
                self.set(alert(channel, *number), it.as_ref().map(to_json))
            }
            Change::Health(job, health) => {
                self.set(named(HEALTH, job.as_str()), health.as_ref().map(to_json))
            }
            Change::Code(code) => self.put(named(CODE, code.hash.0), to_json(code)),
            Change::CodeChunk(hash, index, bytes) => self.put(chunk(*hash, *index), bytes),
            Change::CodeRemoved(code) => {
                self.delete(named(CODE, code.hash.0));
                code.chunks().for_each(|index| self.delete(chunk(code.hash, index)));
            }
            Change::Module(version) => {
                self.put(module(version), definition::encode_module(version))
            }
            Change::ModuleRemoved(version) => self.delete(module(version)),
            Change::Context(context) => self.put([CONTEXT], to_json(context)),
            Change::PausedGroups(groups) => self.put([PAUSED_GROUPS], to_json(groups)),
            Change::Calendar(calendar) => {
                let key = named(CALENDAR, calendar.spec.name.as_str());
                self.put(key, definition::encode_calendar(calendar));
            }
            Change::CalendarRemoved(name) => self.delete(named(CALENDAR, name.as_str())),
            Change::Retired(key, retired) => {
                self.set(named(RETIRED, key.as_str()), retired.as_ref().map(to_json));
            }
            Change::Job(job) => self.put(named(JOB, job.key.as_str()), definition::encode_job(job)),
            Change::JobState(key, job) => {
                self.put(named(JOB_STATE, key.as_str()), state::encode_job(job));
            }
            Change::JobData(key, data) => self.put(named(JOB_DATA, key.as_str()), to_json(data)),
            Change::JobRemoved(key) => {
                for kind in [JOB, JOB_STATE, JOB_DATA] {
                    self.delete(named(kind, key.as_str()));
                }
            }
            Change::Trigger(trigger) => {
                self.put(named(TRIGGER, trigger.key.as_str()), definition::encode_trigger(trigger));
            }
            Change::TriggerState { key, progress, paused } => {
                let record = state::encode_trigger(progress, paused.as_deref());
                self.put(named(TRIGGER_STATE, key.as_str()), record);
            }
            Change::TriggerRemoved(key) => {
                for kind in [TRIGGER, TRIGGER_STATE] {
                    self.delete(named(kind, key.as_str()));
                }
            }
            Change::Firing(firing) => {
                self.put(numbered(FIRING, firing.id.0), state::encode_firing(firing));
            }
            Change::FiringEnded(id) => self.delete(numbered(FIRING, id.0)),
            Change::Run(run) => {
                let record = history::encode_run(run);
                self.history_size += self.index(run, record.len(), false);
                self.put(numbered(RUN, run.id.0), record);
                if let RunState::Ended(outcome) = run.state
                    && outcome != Outcome::Succeeded
                {
                    self.put(outcome_run(outcome, run.id), [0]);
                }
            }
            Change::Log(run, lines) => {
                let record = history::encode_log(lines);
                self.index(run, history::encode_run(run).len() + record.len(), true);
                self.history_size += record.len();
                self.put(numbered(LOG, run.id.0), record);
            }
        }
    }

    /// Returns the size with the keys'.
    fn index(&mut self, run: &Run, size: usize, has_log: bool) -> usize {
        let key = job_run(&run.job, run.id);
        let size = size + 2 * key.len();
        let summary = history::Summary::of(run, size, has_log);
        self.put(key, summary.encode());
        summary.relative_keys(run.id.0).for_each(|key| self.put(key, [0]));
        size
    }

    /// The writes to the list of tenants, and the blocks for their journals.
    pub(crate) fn finish(mut self) -> (ByTenant<Write>, ByTenant<Vec<u8>>) {
        self.close_block();
        (self.listings, self.blocks)
    }

    /// The next rows are this tenant's.
    pub(crate) fn turn_to(&mut self, tenant: &Name) {
        if self.tenant.as_ref() != Some(tenant) {
            self.close_block();
            self.tenant = Some(tenant.clone());
        }
    }

    pub(crate) fn delete(&mut self, key: impl AsRef<[u8]>) {
        self.put(key, DELETED);
    }

    fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) {
        self.put(key, value.as_deref().unwrap_or(DELETED));
    }

    fn put(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) {
        self.open.push(key.as_ref(), value.as_ref());
        self.rows += 1;
        if self.open.size() >= BLOCK_SIZE {
            self.close_block();
        }
    }

    fn close_block(&mut self) {
        if let Some(tenant) = self.tenant.as_ref().filter(|_| self.open.size() > 0) {
            let block = self.open.compress();
            self.size += block.len();
            self.blocks.push((tenant.clone(), block));
        }
    }
}
