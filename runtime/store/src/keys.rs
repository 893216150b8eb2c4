//! The keys of the stored format. No name holds a zero byte, and numbers are big-endian, so keys
//! sort as what they stand for does.

use std::ops::Range;

use tickcell_model::{CodeHash, Key, ModuleVersion, Name, Outcome, Period, RunId, Timestamp};

// The backend's keys. Any other is a tenant's name, a zero byte, and a block's number or a
// page's bound.
pub(crate) const FORMAT: &[u8] = b"\0format";
/// Comes before each tenant's name, in the one entry that lists it.
pub(crate) const TENANTS: &[u8] = b"\0tenant\0";
/// After all others, as no text holds this byte.
pub(crate) const LAST: &[u8] = &[u8::MAX];

pub(crate) fn listing(tenant: &Name) -> Vec<u8> {
    [TENANTS, tenant.as_str().as_bytes()].concat()
}

pub(crate) fn of_tenant(tenant: &Name, rest: &[u8]) -> Vec<u8> {
    [tenant.as_str().as_bytes(), &[0], rest].concat()
}

pub(crate) fn end_of_tenant(tenant: &Name) -> Vec<u8> {
    [tenant.as_str().as_bytes(), &[1]].concat()
}

/// The least key that is greater.
pub(crate) fn after(mut key: Vec<u8>) -> Vec<u8> {
    key.push(0);
    key
}

// A row's key begins with its kind. These load in this order, each after what it needs.
pub(crate) const MODULE: u8 = 1;
pub(crate) const CALENDAR: u8 = 2;
pub(crate) const JOB: u8 = 3;
pub(crate) const JOB_STATE: u8 = 4;
pub(crate) const JOB_DATA: u8 = 5;
pub(crate) const TRIGGER: u8 = 6;
pub(crate) const TRIGGER_STATE: u8 = 7;
pub(crate) const FIRING: u8 = 8;
pub(crate) const TALLY: u8 = 9;
pub(crate) const RETIRED: u8 = 10;
pub(crate) const CONTEXT: u8 = 11;
pub(crate) const PAUSED_GROUPS: u8 = 12;
pub(crate) const CODE: u8 = 13;
pub(crate) const TOKEN: u8 = 14;
pub(crate) const SECRET: u8 = 15;
pub(crate) const KEYED_FIRING: u8 = 16;
pub(crate) const CHANNEL: u8 = 17;
pub(crate) const ALERT: u8 = 18;
pub(crate) const HEALTH: u8 = 19;
pub(crate) const POOL: u8 = 20;

/// Kinds from here on are read when they are asked for.
pub(crate) const NOT_LOADED: u8 = 64;
pub(crate) const USAGE: u8 = 64;
pub(crate) const AUDIT: u8 = 65;
pub(crate) const RUN: u8 = 66;
/// An index of runs by job, with what trimming needs to know of each.
pub(crate) const JOB_RUN: u8 = 67;
/// An index by outcome of the runs that did not succeed.
pub(crate) const OUTCOME_RUN: u8 = 68;
pub(crate) const LOG: u8 = 69;
pub(crate) const CHUNK: u8 = 70;
pub(crate) const ACTIVITY: u8 = 71;
/// An index by firing of the runs that may not be its only one.
pub(crate) const ATTEMPT: u8 = 72;
/// An index of runs by the firing that set them off.
pub(crate) const CHILD: u8 = 73;

pub(crate) fn all(kind: u8) -> Range<Vec<u8>> {
    vec![kind]..vec![kind + 1]
}

pub(crate) fn named(kind: u8, name: impl AsRef<[u8]>) -> Vec<u8> {
    [&[kind], name.as_ref()].concat()
}

pub(crate) fn numbered(kind: u8, number: u64) -> Vec<u8> {
    named(kind, number.to_be_bytes())
}

pub(crate) fn module(ModuleVersion { name, version, .. }: &ModuleVersion) -> Vec<u8> {
    [&[MODULE], name.as_str().as_bytes(), &[0], &version.to_be_bytes()].concat()
}

pub(crate) fn job_run(job: &Key, id: RunId) -> Vec<u8> {
    [&[JOB_RUN], job.as_str().as_bytes(), &[0], &id.0.to_be_bytes()].concat()
}

pub(crate) fn alert(channel: &Name, number: u64) -> Vec<u8> {
    [&[ALERT], channel.as_str().as_bytes(), &[0], &number.to_be_bytes()].concat()
}

/// For [`ATTEMPT`] or [`CHILD`].
pub(crate) fn relative(kind: u8, firing: u64, run: u64) -> Vec<u8> {
    [&[kind][..], &firing.to_be_bytes(), &run.to_be_bytes()].concat()
}

/// A period's rows are a ring, so they need no trimming.
pub(crate) fn activity(period: Period, start: Timestamp) -> Vec<u8> {
    let index = start.seconds().div_euclid(period.length().as_secs().cast_signed());
    vec![ACTIVITY, period as u8, index.rem_euclid(period.kept().into()) as u8]
}

/// The name in a key of [`job_run`] or [`alert`].
pub(crate) fn name_in(key: &[u8]) -> &[u8] {
    key.get(1..key.len().saturating_sub(1 + size_of::<u64>())).unwrap_or_default()
}

pub(crate) fn outcome_run(outcome: Outcome, id: RunId) -> Vec<u8> {
    [&[OUTCOME_RUN, outcome as u8][..], &id.0.to_be_bytes()].concat()
}

pub(crate) fn chunk(hash: CodeHash, index: u32) -> Vec<u8> {
    [&[CHUNK][..], &hash.0, &index.to_be_bytes()].concat()
}

pub(crate) fn usage(hour: Timestamp, number: u64) -> Vec<u8> {
    let since_the_first = hour.micros().abs_diff(Timestamp::MIN.micros());
    [&[USAGE][..], &since_the_first.to_be_bytes(), &number.to_be_bytes()].concat()
}

/// The number with which a key ends.
pub(crate) fn number_in(key: &[u8]) -> u64 {
    key.last_chunk().copied().map_or(0, u64::from_be_bytes)
}
