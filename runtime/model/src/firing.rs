use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    DataChanges, FiringId, JobDataMap, Key, ModuleVersion, Outcome, RunId, Timestamp, TriggerSpec,
    Value,
};

/// One scheduled time of a trigger, or one manual firing, for as long as it is unfinished.
#[derive(Clone, Debug, PartialEq)]
pub struct Firing {
    pub id: FiringId,
    pub job: Key,
    /// `None` for a manual firing.
    pub trigger: Option<Key>,
    pub module: ModuleVersion,
    pub priority: i32,
    pub scheduled_at: Timestamp,
    /// The trigger's times before and after this one.
    pub previous: Option<Timestamp>,
    pub next: Option<Timestamp>,
    /// The trigger's data or the manual firing's.
    pub overlay: JobDataMap,
    /// The firing whose end set this one off.
    pub parent: Option<Arc<Parent>>,
    /// How often it has asked to refire at once.
    pub refires: u32,
    /// Counts from 1. Recovery uses none up.
    pub attempt: u32,
    /// Whether the run before this one was cut off.
    pub recovering: bool,
    /// How many runs in a row a crash has cut off since the last checkpoint.
    pub crashes: u8,
    /// What its live run has stored at checkpoints.
    pub checkpointed: Option<DataChanges>,
    pub phase: Phase,
    /// When it entered that phase.
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It has had no run yet, and waits for its job to have room.
    Queued,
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
    pub fn manual(id: FiringId, job: Key, module: ModuleVersion, now: Timestamp) -> Self {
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
            phase: Phase::Queued,
            since: now,
        }
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.phase, Phase::Running { interrupted: true, .. })
    }

    pub fn run(&self) -> Option<RunId> {
        match self.phase {
            Phase::Running { run, .. } => Some(run),
            Phase::Queued | Phase::Resuming(_) => None,
        }
    }
}
