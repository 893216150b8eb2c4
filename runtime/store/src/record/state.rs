use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickcell_model::{
    CodeHash, Firing, FiringId, Fuel, JobState, ModuleVersion, Origin, Outcome, Phase, Progress,
    RunCounts, RunId, Stretch, Tally, Timestamp, Usage,
};

use super::{Micros, pack, pack_json, parse, unpack, unpack_json};
use crate::StoreError;

type Counts = [u64; Outcome::ALL.len()];

fn counts(runs: &RunCounts) -> Counts {
    Outcome::ALL.map(|outcome| runs[outcome])
}

fn run_counts(counts: Counts) -> RunCounts {
    let mut runs = RunCounts::default();
    Outcome::ALL.into_iter().zip(counts).for_each(|(outcome, count)| runs.add(outcome, count));
    runs
}

pub(crate) fn encode_tally(tally: &Tally) -> Vec<u8> {
    pack(&(
        tally.last_run.0,
        tally.last_firing.0,
        tally.last_audit,
        counts(&tally.runs),
        tally.disorder,
    ))
}

pub(crate) fn decode_tally(bytes: &[u8]) -> Result<Tally, StoreError> {
    let (run, firing, last_audit, counts, disorder) = unpack(bytes)?;
    Ok(Tally {
        last_run: RunId(run),
        last_firing: FiringId(firing),
        last_audit,
        runs: run_counts(counts),
        disorder,
    })
}

pub(crate) fn encode_usage(number: u64, usage: &Usage) -> Vec<u8> {
    let Usage { hour, runs, fuel, time_us, network_bytes, log_bytes, stored_bytes } = *usage;
    pack(&(
        number,
        Micros::from(hour),
        [runs, fuel.0, time_us, network_bytes, log_bytes, stored_bytes],
    ))
}

pub(crate) fn decode_usage(bytes: &[u8]) -> Result<(u64, Usage), StoreError> {
    let (number, hour, sums): (_, Micros, [u64; 6]) = unpack(bytes)?;
    let [runs, fuel, time_us, network_bytes, log_bytes, stored_bytes] = sums;
    let (hour, fuel) = (hour.into(), Fuel(fuel));
    Ok((number, Usage { hour, runs, fuel, time_us, network_bytes, log_bytes, stored_bytes }))
}

pub(crate) fn encode_job(state: &JobState) -> Vec<u8> {
    pack(&(state.paused.map(Micros::from), counts(&state.runs)))
}

pub(crate) fn decode_job(bytes: &[u8]) -> Result<JobState, StoreError> {
    let (paused, counts): (Option<Micros>, _) = unpack(bytes)?;
    Ok(JobState { paused: paused.map(Into::into), runs: run_counts(counts) })
}

#[derive(Serialize, Deserialize)]
struct TriggerRecord {
    paused: Option<Micros>,
    created: Micros,
    origin: (Micros, u64),
    stopped: bool,
    next: Option<Micros>,
    previous: Option<Micros>,
    consumed: Option<Micros>,
    fired: u64,
    unfired: Vec<(Micros, Micros)>,
}

pub(crate) fn encode_trigger(progress: &Progress, paused: Option<Timestamp>) -> Vec<u8> {
    pack(&TriggerRecord {
        paused: paused.map(Into::into),
        stopped: progress.stopped,
        created: progress.created.into(),
        origin: (progress.origin.at.into(), progress.origin.used),
        next: progress.next.map(Into::into),
        previous: progress.previous.map(Into::into),
        consumed: progress.consumed.map(Into::into),
        fired: progress.fired,
        unfired: progress.unfired.iter().map(|s| (s.first.into(), s.last.into())).collect(),
    })
}

pub(crate) fn decode_trigger(bytes: &[u8]) -> Result<(Progress, Option<Timestamp>), StoreError> {
    let record: TriggerRecord = unpack(bytes)?;
    let stretch =
        |(first, last): (Micros, Micros)| Stretch { first: first.into(), last: last.into() };
    let progress = Progress {
        created: record.created.into(),
        origin: Origin { at: record.origin.0.into(), used: record.origin.1 },
        stopped: record.stopped,
        next: record.next.map(Into::into),
        previous: record.previous.map(Into::into),
        consumed: record.consumed.map(Into::into),
        fired: record.fired,
        unfired: record.unfired.into_iter().map(stretch).collect(),
    };
    Ok((progress, record.paused.map(Into::into)))
}

#[derive(Serialize, Deserialize)]
struct FiringRecord<'a> {
    job: &'a str,
    trigger: Option<&'a str>,
    module: (&'a str, u32, [u8; 32]),
    priority: i32,
    scheduled_at: Micros,
    previous: Option<Micros>,
    next: Option<Micros>,
    #[serde(with = "serde_bytes")]
    overlay: &'a [u8],
    #[serde(with = "serde_bytes")]
    parent: &'a [u8],
    refires: u32,
    attempt: u32,
    recovering: bool,
    crashes: u8,
    phase: PhaseRecord,
    since: Micros,
}

#[derive(Serialize, Deserialize)]
enum PhaseRecord {
    Queued,
    Resuming(Duration),
    Running(u64, bool),
}

pub(crate) fn encode_firing(firing: &Firing) -> Vec<u8> {
    pack(&FiringRecord {
        job: firing.job.as_str(),
        trigger: firing.trigger.as_ref().map(|key| key.as_str()),
        module: (firing.module.name.as_str(), firing.module.version, firing.module.hash.0),
        priority: firing.priority,
        scheduled_at: firing.scheduled_at.into(),
        previous: firing.previous.map(Into::into),
        next: firing.next.map(Into::into),
        overlay: &pack_json(&firing.overlay),
        parent: &pack_json(&firing.parent),
        refires: firing.refires,
        attempt: firing.attempt,
        recovering: firing.recovering,
        crashes: firing.crashes,
        phase: match firing.phase {
            Phase::Queued => PhaseRecord::Queued,
            Phase::Resuming(wait) => PhaseRecord::Resuming(wait),
            Phase::Running { run, interrupted } => PhaseRecord::Running(run.0, interrupted),
        },
        since: firing.since.into(),
    })
}

pub(crate) fn decode_firing(id: FiringId, bytes: &[u8]) -> Result<Firing, StoreError> {
    let record: FiringRecord = unpack(bytes)?;
    let (name, version, hash) = record.module;
    Ok(Firing {
        id,
        job: parse(record.job)?,
        trigger: record.trigger.map(parse).transpose()?,
        module: ModuleVersion { name: parse(name)?, version, hash: CodeHash(hash) },
        priority: record.priority,
        scheduled_at: record.scheduled_at.into(),
        previous: record.previous.map(Into::into),
        next: record.next.map(Into::into),
        overlay: unpack_json(record.overlay)?,
        parent: unpack_json(record.parent)?,
        refires: record.refires,
        attempt: record.attempt,
        recovering: record.recovering,
        crashes: record.crashes,
        phase: match record.phase {
            PhaseRecord::Queued => Phase::Queued,
            PhaseRecord::Resuming(wait) => Phase::Resuming(wait),
            PhaseRecord::Running(run, interrupted) => {
                Phase::Running { run: RunId(run), interrupted }
            }
        },
        since: record.since.into(),
    })
}
