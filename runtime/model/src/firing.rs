use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    DataChanges, FiringId, JobDataMap, Key, ModuleVersion, Name, Outcome, Run, RunId, Shard,
    Timestamp, TriggerSpec, Value, manifest::is_default,
};

/// One scheduled time of a trigger, or one manual firing, for as long as it is unfinished. One
/// that is split is replaced by a `Firing` for each shard, and those have ids in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub id: FiringId,
    pub job: Key,
    /// `None` for a manual firing.
    pub trigger: Option<Key>,
    /// `None` for a job with a handler.
    pub module: Option<ModuleVersion>,
    pub priority: i32,
    pub scheduled_at: Timestamp,
    /// The trigger's times before and after this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub next: Option<Timestamp>,
    /// The trigger's data or the manual firing's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overlay: JobDataMap,
    /// The firing whose end set this one off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<Arc<Parent>>,
    /// How often it has asked to refire at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refires: u32,
    /// Counts from 1. Recovery uses none up.
    pub attempt: u32,
    /// Whether the run before this one was cut off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recovering: bool,
    /// How many runs in a row a crash has cut off since the last checkpoint.
    #[serde(default, skip_serializing_if = "is_default")]
    pub crashes: u8,
    /// What its live run has stored at checkpoints.
    #[serde(default, skip_serializing_if = "is_default")]
    pub checkpointed: Option<DataChanges>,
    /// With the id of the whole.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: Option<(FiringId, Shard)>,
    /// The last runs of shards that have ended: its own, or before it is split again, all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ended_shards: Vec<Arc<Run>>,
    /// The worker that it was fired on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub worker: Option<Arc<str>>,
    /// For a shard of a broadcast, the worker that it runs on for as long as that is there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub home: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub placement: Option<Arc<Placement>>,
    pub phase: Phase,
    /// When it entered that phase.
    pub since: Timestamp,
}

/// Where a live run was sent, if that is to one of xxl-job's executors. Those outlast a restart.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placement {
    pub pool: Name,
    pub address: String,
    /// What the executor knows the job as.
    pub job_id: i32,
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It has had no run yet, and waits for its job to have room.
    Queued,
    /// A shard that has had no run yet. Its job has made room for it.
    Split,
    /// A shard that has ended, and waits for the others.
    Joining,
    /// It has had a run, and waits at least this long for the next.
    Resuming(Duration),
    Running {
        run: RunId,
        /// An interrupt was acknowledged, so a crash must not bring the firing back.
        interrupted: bool,
    },
}

/// What a firing is told of the one whose end set it off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parent {
    pub job: Key,
    pub firing_id: FiringId,
    /// Its last run.
    pub run_id: RunId,
    pub outcome: Outcome,
    pub result: Value,
    pub error: Option<String>,
}

impl Firing {
    /// A firing that no trigger set off, due `now`.
    pub fn manual(id: FiringId, job: Key, module: Option<ModuleVersion>, now: Timestamp) -> Self {
        Self {
            id,
            job,
            trigger: None,
            module,
            priority: TriggerSpec::DEFAULT_PRIORITY,
            scheduled_at: now,
            previous: None,
            next: None,
            overlay: JobDataMap::default(),
            parent: None,
            refires: 0,
            attempt: 1,
            recovering: false,
            crashes: 0,
            checkpointed: None,
            shard: None,
            ended_shards: Vec::new(),
            worker: None,
            home: None,
            placement: None,
            phase: Phase::Queued,
            since: now,
        }
    }

    /// The id that users see, which its shards have in common.
    pub fn whole(&self) -> FiringId {
        self.shard.map_or(self.id, |(whole, _)| whole)
    }

    pub fn part(&self) -> Shard {
        self.shard.map_or(Shard::ONLY, |(_, shard)| shard)
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.phase, Phase::Running { interrupted: true, .. })
    }

    pub fn run(&self) -> Option<RunId> {
        match self.phase {
            Phase::Running { run, .. } => Some(run),
            _ => None,
        }
    }
}
