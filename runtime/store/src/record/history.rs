use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickcell_model::{
    FiringId, Fuel, Level, Limits, LogLine, ModuleRef, Outcome, Reason, Run, RunId, RunProgress,
    RunState, Shard, Size, Skipped, Timestamp,
};

use super::{
    Micros, damaged, pack, pack_changes, pack_json, parse, unpack, unpack_changes, unpack_json,
};
use crate::{
    StoreError,
    keys::{ATTEMPT, CHILD, relative},
};

#[derive(Serialize, Deserialize)]
struct RunRecord<'a> {
    outcome: Option<u8>,
    firing: u64,
    job: &'a str,
    trigger: Option<&'a str>,
    module: Option<(&'a str, Option<u32>)>,
    shard: Option<(u32, u32)>,
    worker: Option<&'a str>,
    error: Option<&'a str>,
    #[serde(with = "serde_bytes")]
    result: &'a [u8],
    #[serde(with = "serde_bytes")]
    overlay: &'a [u8],
    #[serde(with = "serde_bytes")]
    parent: &'a [u8],
    fuel: u64,
    peak_memory: u64,
    limits: Option<(u64, u64, Duration)>,
    changes: Vec<[&'a str; 3]>,
    attempt: u32,
    refires: u32,
    recovering: bool,
    progress: Option<(u64, Option<u64>, &'a str)>,
    skipped: Option<(Micros, u64)>,
    skipped_for: Option<u8>,
    scheduled_at: Micros,
    started_at: Option<Micros>,
    finished_at: Option<Micros>,
}

pub(crate) fn encode_run(run: &Run) -> Vec<u8> {
    pack(&RunRecord {
        outcome: run.state.outcome().map(|outcome| outcome as u8),
        firing: run.firing.0,
        job: run.job.as_str(),
        trigger: run.trigger.as_ref().map(|key| key.as_str()),
        module: run.module.as_ref().map(|module| (module.name().as_str(), module.version())),
        shard: run.shard.map(|shard| (shard.index, shard.count)),
        worker: run.worker.as_deref(),
        error: run.error.as_deref(),
        result: &pack_json(&run.result),
        overlay: &pack_json(&run.overlay),
        parent: &pack_json(&run.parent),
        fuel: run.fuel.0,
        peak_memory: run.peak_memory.0,
        limits: run.limits.map(|it| (it.fuel.0, it.memory.0, it.timeout.duration())),
        changes: pack_changes(run.changes.as_ref()),
        skipped_for: run.skipped_for.map(|reason| reason as u8),
        attempt: run.attempt,
        refires: run.refires,
        recovering: run.recovering,
        progress: run.progress.as_ref().map(|p| (p.done, p.total, &*p.message)),
        skipped: run.skipped.map(|skipped| (skipped.last.into(), skipped.count)),
        scheduled_at: run.scheduled_at.into(),
        started_at: run.started_at.map(Into::into),
        finished_at: run.finished_at.map(Into::into),
    })
}

pub(crate) fn decode_run(id: RunId, bytes: &[u8]) -> Result<Run, StoreError> {
    let record: RunRecord = unpack(bytes)?;
    let outcome = record.outcome.map(|code| by_code(&Outcome::ALL, code)).transpose()?;
    let scheduled_at = record.scheduled_at.into();
    Ok(Run {
        id,
        firing: FiringId(record.firing),
        job: parse(record.job)?,
        trigger: record.trigger.map(parse).transpose()?,
        module: (record.module)
            .map(|(name, version)| parse(name).map(|name| ModuleRef::Uploaded { name, version }))
            .transpose()?,
        shard: record.shard.map(|(index, count)| Shard { index, count }),
        worker: record.worker.map(Into::into),
        state: outcome.map_or(RunState::Running, RunState::Ended),
        error: record.error.map(Into::into),
        result: unpack_json(record.result)?,
        overlay: unpack_json(record.overlay)?,
        parent: unpack_json(record.parent)?,
        fuel: Fuel(record.fuel),
        peak_memory: Size(record.peak_memory),
        limits: record.limits.map(|(fuel, memory, timeout)| Limits {
            fuel: Fuel(fuel),
            memory: Size(memory),
            timeout: timeout.into(),
        }),
        changes: unpack_changes(&record.changes),
        skipped_for: record.skipped_for.map(|code| by_code(&Reason::OF_SKIPS, code)).transpose()?,
        attempt: record.attempt,
        refires: record.refires,
        recovering: record.recovering,
        progress: (record.progress).map(|(done, total, message)| RunProgress {
            done,
            total,
            message: message.into(),
        }),
        skipped: (record.skipped).map(|(last, count)| Skipped {
            first: scheduled_at,
            last: last.into(),
            count,
        }),
        scheduled_at,
        started_at: record.started_at.map(Into::into),
        finished_at: record.finished_at.map(Into::into),
    })
}

type LineRecord<'a> = (u64, Micros, u8, &'a str);

pub(crate) fn encode_log(lines: &[LogLine]) -> Vec<u8> {
    let records =
        lines.iter().map(|line| (line.number, line.at.into(), line.level as u8, &*line.text));
    pack(&records.collect::<Vec<LineRecord>>())
}

pub(crate) fn decode_log(bytes: &[u8]) -> Result<Vec<LogLine>, StoreError> {
    let line = |(number, at, level, text): LineRecord| {
        Ok(LogLine {
            number,
            at: at.into(),
            level: by_code(&Level::ALL, level)?,
            text: text.into(),
        })
    };
    unpack::<Vec<LineRecord>>(bytes)?.into_iter().map(line).collect()
}

fn by_code<T: Copy>(all: &[T], code: u8) -> Result<T, StoreError> {
    all.get(usize::from(code)).copied().ok_or_else(|| damaged(format!("unknown code {code}")))
}

/// What trimming needs to know of a run.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Summary {
    outcome: Option<u8>,
    pub(crate) has_log: bool,
    /// With its log.
    pub(crate) size: u64,
    finished_at: Micros,
    /// The firings under which it is indexed: its own, and its parent.
    relatives: [Option<u64>; 2],
}

impl Summary {
    pub(crate) fn of(run: &Run, size: usize, has_log: bool) -> Self {
        Self {
            outcome: run.state.outcome().map(|outcome| outcome as u8),
            has_log,
            size: size as u64,
            finished_at: run.finished_at.unwrap_or(run.scheduled_at).into(),
            relatives: [
                run.may_have_siblings().then_some(run.firing.0),
                run.parent.as_ref().map(|parent| parent.firing_id.0),
            ],
        }
    }

    pub(crate) fn relative_keys(self, run: u64) -> impl Iterator<Item = Vec<u8>> {
        let firings = [ATTEMPT, CHILD].into_iter().zip(self.relatives);
        firings.filter_map(move |(kind, firing)| Some(relative(kind, firing?, run)))
    }

    pub(crate) fn outcome(&self) -> Option<Outcome> {
        Outcome::ALL.get(usize::from(self.outcome?)).copied()
    }

    pub(crate) fn is_failure(&self) -> bool {
        self.outcome().is_some_and(Outcome::is_failure)
    }

    pub(crate) fn finished_at(&self) -> Timestamp {
        self.finished_at.into()
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        pack(self)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, StoreError> {
        let summary: Self = unpack(bytes)?;
        // Trimming adds these up.
        u32::try_from(summary.size).map_err(|_| damaged("a run is larger than a row can be"))?;
        Ok(summary)
    }
}
