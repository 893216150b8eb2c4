//! The keys of the stored format: a tenant's name, a zero byte, and the rest. No name holds a
//! zero byte, and numbers are big-endian, so keys sort as what they stand for does.

use std::ops::Range;

use tickcell_model::{CodeHash, FiringId, Key, ModuleVersion, Name, RunId, Timestamp};

pub(crate) const FORMAT: &[u8] = b"\0format";
/// Comes before each tenant's name, in the one row that lists it.
pub(crate) const TENANTS: &[u8] = b"\0tenant\0";

// What a row of `Definitions` or `State` is. They load in this order, each after what it needs.
pub(crate) const MODULE: u8 = 1;
pub(crate) const JOB: u8 = 2;
pub(crate) const TRIGGER: u8 = 3;
pub(crate) const FIRING: u8 = 4;
pub(crate) const TALLY: u8 = 5;
pub(crate) const CALENDAR: u8 = 6;
pub(crate) const RETIRED: u8 = 7;
pub(crate) const CONTEXT: u8 = 8;
pub(crate) const PAUSED_GROUPS: u8 = 9;
pub(crate) const CODE: u8 = 10;
pub(crate) const TOKEN: u8 = 11;
pub(crate) const SECRET: u8 = 12;
pub(crate) const KEYED_FIRING: u8 = 13;

// What a row of `Ledger` is.
pub(crate) const USAGE: u8 = 14;
pub(crate) const AUDIT: u8 = 15;

/// Follows a job's key, so that its data is next to its state.
pub(crate) const DATA_SUFFIX: &[u8] = b"\0data";

#[derive(Clone, Copy)]
pub(crate) struct Keys<'a>(pub(crate) &'a Name);

impl Keys<'_> {
    pub(crate) fn prefix(self) -> Vec<u8> {
        self.of(&[])
    }

    pub(crate) fn all(self) -> Range<Vec<u8>> {
        self.prefix()..[self.0.as_str().as_bytes(), &[1]].concat()
    }

    pub(crate) fn module(self, module: &ModuleVersion) -> Vec<u8> {
        self.of(&[&[MODULE], module.name.as_str().as_bytes(), &[0], &module.version.to_be_bytes()])
    }

    pub(crate) fn job(self, job: &Key) -> Vec<u8> {
        self.of(&[&[JOB], job.as_str().as_bytes()])
    }

    pub(crate) fn job_data(self, job: &Key) -> Vec<u8> {
        self.of(&[&[JOB], job.as_str().as_bytes(), DATA_SUFFIX])
    }

    pub(crate) fn trigger(self, trigger: &Key) -> Vec<u8> {
        self.of(&[&[TRIGGER], trigger.as_str().as_bytes()])
    }

    pub(crate) fn firing(self, id: FiringId) -> Vec<u8> {
        self.of(&[&[FIRING], &id.0.to_be_bytes()])
    }

    pub(crate) fn calendar(self, name: &Name) -> Vec<u8> {
        self.named(CALENDAR, name.as_str())
    }

    pub(crate) fn retired(self, job: &Key) -> Vec<u8> {
        self.named(RETIRED, job.as_str())
    }

    /// For a kind of row of which a tenant has one.
    pub(crate) fn only(self, kind: u8) -> Vec<u8> {
        self.of(&[&[kind]])
    }

    /// In `Runs` and in `Logs`.
    pub(crate) fn run(self, id: RunId) -> Vec<u8> {
        self.of(&[&id.0.to_be_bytes()])
    }

    pub(crate) fn job_run(self, job: &Key, id: RunId) -> Vec<u8> {
        self.of(&[job.as_str().as_bytes(), &[0], &id.0.to_be_bytes()])
    }

    pub(crate) fn chunk(self, hash: CodeHash, index: u32) -> Vec<u8> {
        self.of(&[&hash.0, &index.to_be_bytes()])
    }

    pub(crate) fn tenant(self) -> Vec<u8> {
        [TENANTS, self.0.as_str().as_bytes()].concat()
    }

    pub(crate) fn named(self, kind: u8, name: impl AsRef<[u8]>) -> Vec<u8> {
        self.of(&[&[kind], name.as_ref()])
    }

    pub(crate) fn usage(self, hour: Timestamp, number: u64) -> Vec<u8> {
        let since_the_first = hour.micros().abs_diff(Timestamp::MIN.micros());
        self.of(&[&[USAGE], &since_the_first.to_be_bytes(), &number.to_be_bytes()])
    }

    pub(crate) fn audit(self, number: u64) -> Vec<u8> {
        self.named(AUDIT, number.to_be_bytes())
    }

    fn of(self, parts: &[&[u8]]) -> Vec<u8> {
        let tenant = self.0.as_str().as_bytes();
        let length: usize = parts.iter().map(|part| part.len()).sum();
        let mut key = Vec::with_capacity(tenant.len() + 1 + length);
        key.extend(tenant);
        key.push(0);
        parts.iter().for_each(|part| key.extend(*part));
        key
    }
}

/// The number with which a key ends.
pub(crate) fn id_in(key: &[u8]) -> u64 {
    key.last_chunk().copied().map_or(0, u64::from_be_bytes)
}
