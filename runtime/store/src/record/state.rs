use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tickcell_model::{
    Activity, CodeHash, Firing, FiringId, Fuel, JobState, ModuleVersion, Name, Origin, Outcome,
    Pause, Phase, Placement, Progress, RunCounts, RunId, Shard, Stretch, Tally, Timestamp, Usage,
};

use super::{
    Micros, damaged,
    history::{decode_run, encode_run},
    pack, pack_changes, pack_json, parse, unpack, unpack_changes, unpack_json,
};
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
        tally.last_alert,
        counts(&tally.runs),
        tally.disorder,
    ))
}

pub(crate) fn decode_tally(bytes: &[u8]) -> Result<Tally, StoreError> {
    let (run, firing, last_audit, last_alert, counts, disorder) = unpack(bytes)?;
    if disorder > Timestamp::MAX.since(Timestamp::MIN) {
        return Err(damaged("two runs are further apart than any times can be"));
    }
    Ok(Tally {
        last_run: RunId(run),
        last_firing: FiringId(firing),
        last_audit,
        last_alert,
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

pub(crate) fn encode_activity(activity: &Activity) -> Vec<u8> {
    let Activity { start, runs, started, total_lateness_us, most_lateness_us } = *activity;
    pack(&(Micros::from(start), counts(&runs), started, total_lateness_us, most_lateness_us))
}

pub(crate) fn decode_activity(bytes: &[u8]) -> Result<Activity, StoreError> {
    let (start, counts, started, total_lateness_us, most_lateness_us) = unpack(bytes)?;
    let (start, runs) = (<Micros>::into(start), run_counts(counts));
    Ok(Activity { start, runs, started, total_lateness_us, most_lateness_us })
}

type PauseRecord<'a> = Option<(Micros, &'a str)>;

fn pack_pause(pause: Option<&Pause>) -> PauseRecord<'_> {
    pause.map(|pause| (pause.since.into(), &*pause.by))
}

fn unpack_pause(record: PauseRecord) -> Option<Arc<Pause>> {
    record.map(|(since, by)| Arc::new(Pause { since: since.into(), by: by.into() }))
}

pub(crate) fn encode_job(state: &JobState) -> Vec<u8> {
    pack(&(pack_pause(state.paused.as_deref()), counts(&state.runs)))
}

pub(crate) fn decode_job(bytes: &[u8]) -> Result<JobState, StoreError> {
    let (paused, counts) = unpack(bytes)?;
    Ok(JobState { paused: unpack_pause(paused), runs: run_counts(counts) })
}

#[derive(Serialize, Deserialize)]
struct TriggerRecord<'a> {
    #[serde(borrow)]
    paused: PauseRecord<'a>,
    created: Micros,
    origin: (Micros, u64),
    stopped: bool,
    next: Option<Micros>,
    previous: Option<Micros>,
    consumed: Option<Micros>,
    fired: u64,
    unfired: Vec<(Micros, Micros)>,
}

pub(crate) fn encode_trigger(progress: &Progress, paused: Option<&Pause>) -> Vec<u8> {
    pack(&TriggerRecord {
        paused: pack_pause(paused),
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

pub(crate) fn decode_trigger(bytes: &[u8]) -> Result<(Progress, Option<Arc<Pause>>), StoreError> {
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
    Ok((progress, unpack_pause(record.paused)))
}

#[derive(Serialize, Deserialize)]
struct FiringRecord<'a> {
    job: &'a str,
    trigger: Option<&'a str>,
    module: Option<(&'a str, u32, [u8; 32])>,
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
    checkpointed: Vec<[&'a str; 3]>,
    shard: Option<(u64, u32, u32)>,
    ended_shards: Vec<(u64, Vec<u8>)>,
    worker: Option<&'a str>,
    home: Option<&'a str>,
    placement: Option<(&'a str, &'a str, i32, Micros)>,
    phase: PhaseRecord,
    since: Micros,
}

#[derive(Serialize, Deserialize)]
enum PhaseRecord {
    Queued,
    Resuming(Duration),
    Running(u64, bool),
    Split,
    Joining,
}

pub(crate) fn encode_firing(firing: &Firing) -> Vec<u8> {
    pack(&FiringRecord {
        job: firing.job.as_str(),
        trigger: firing.trigger.as_ref().map(|key| key.as_str()),
        module: firing.module.as_ref().map(|it| (it.name.as_str(), it.version, it.hash.0)),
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
        checkpointed: pack_changes(firing.checkpointed.as_ref()),
        shard: firing.shard.map(|(whole, shard)| (whole.0, shard.index, shard.count)),
        ended_shards: firing.ended_shards.iter().map(|run| (run.id.0, encode_run(run))).collect(),
        worker: firing.worker.as_deref(),
        home: firing.home.as_deref(),
        placement: firing
            .placement
            .as_ref()
            .map(|it| (it.pool.as_str(), &*it.address, it.job_id, it.at.into())),
        phase: match firing.phase {
            Phase::Split => PhaseRecord::Split,
            Phase::Joining => PhaseRecord::Joining,
            Phase::Queued => PhaseRecord::Queued,
            Phase::Resuming(wait) => PhaseRecord::Resuming(wait),
            Phase::Running { run, interrupted } => PhaseRecord::Running(run.0, interrupted),
        },
        since: firing.since.into(),
    })
}

pub(crate) fn decode_firing(id: FiringId, bytes: &[u8]) -> Result<Firing, StoreError> {
    let record: FiringRecord = unpack(bytes)?;
    let module = |(name, version, hash)| {
        parse::<Name>(name).map(|name| ModuleVersion { name, version, hash: CodeHash(hash) })
    };
    let placement = |(pool, address, job_id, at): (&str, &str, i32, Micros)| {
        parse(pool).map(|pool| Placement { pool, address: address.into(), job_id, at: at.into() })
    };
    let ended_shard = |(id, run): &(u64, Vec<u8>)| decode_run(RunId(*id), run).map(Arc::new);
    Ok(Firing {
        id,
        job: parse(record.job)?,
        trigger: record.trigger.map(parse).transpose()?,
        module: record.module.map(module).transpose()?,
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
        checkpointed: unpack_changes(&record.checkpointed),
        shard: record.shard.map(|(whole, index, count)| (FiringId(whole), Shard { index, count })),
        ended_shards: record.ended_shards.iter().map(ended_shard).collect::<Result<_, _>>()?,
        worker: record.worker.map(Into::into),
        home: record.home.map(Into::into),
        placement: record.placement.map(placement).transpose()?.map(Arc::new),
        phase: match record.phase {
            PhaseRecord::Split => Phase::Split,
            PhaseRecord::Joining => Phase::Joining,
            PhaseRecord::Queued => Phase::Queued,
            PhaseRecord::Resuming(wait) => Phase::Resuming(wait),
            PhaseRecord::Running(run, interrupted) => {
                Phase::Running { run: RunId(run), interrupted }
            }
        },
        since: record.since.into(),
    })
}
