use crate::{FiringId, JobDataMap, Key, ModuleVersion, RunId, Timestamp, TriggerSpec};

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
    /// Counts from 1. Recovery uses none up.
    pub attempt: u32,
    /// Whether the run before this one was cut off.
    pub recovering: bool,
    /// How many runs in a row a crash has cut off since the last checkpoint.
    pub crashes: u8,
    pub phase: Phase,
    /// When it entered that phase.
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It has had no run yet, and waits for its job to have room.
    Queued,
    /// It has had a run, and waits for the next.
    Resuming,
    Running {
        run: RunId,
        /// An interrupt was acknowledged, so a crash must not bring the firing back.
        interrupted: bool,
    },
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
            attempt: 1,
            recovering: false,
            crashes: 0,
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
            Phase::Queued | Phase::Resuming => None,
        }
    }
}
