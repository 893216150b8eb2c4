//! One worker of a pool, of either kind, and its lease.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tickcell_model::{
    Timestamp,
    api::{WorkerInfo, WorkerState},
};
use tokio::time::Instant;

use super::{route::JobId, session::Desk};

pub(crate) struct Member {
    /// An executor's is its address.
    pub(super) name: Arc<str>,
    pub(super) slots: usize,
    /// `None` for an executor.
    pub(super) desk: Option<Desk>,
    joined_at: Timestamp,
    standing: Mutex<Standing>,
    load: AtomicUsize,
    /// Of the jobs whose route asks.
    busy_with: Mutex<HashSet<JobId>>,
}

struct Standing {
    state: WorkerState,
    heard: Instant,
}

/// A run's place on a worker, until it is dropped.
pub(super) struct Slot {
    pub(super) member: Arc<Member>,
    alone_as: Option<JobId>,
}

impl Member {
    pub(super) fn new(
        name: &str,
        slots: usize,
        desk: Option<Desk>,
        joined_at: Timestamp,
    ) -> Arc<Self> {
        let standing = Mutex::new(Standing { state: WorkerState::Ready, heard: Instant::now() });
        let (load, busy_with) = Default::default();
        Arc::new(Self { name: name.into(), slots, desk, joined_at, standing, load, busy_with })
    }

    pub(super) fn state(&self) -> WorkerState {
        self.standing.lock().state
    }

    pub(super) fn is_ready(&self) -> bool {
        self.state() == WorkerState::Ready
    }

    /// Returns the state before.
    pub(super) fn set_state(&self, state: WorkerState) -> WorkerState {
        std::mem::replace(&mut self.standing.lock().state, state)
    }

    pub(super) fn renew_lease(&self) {
        self.standing.lock().heard = Instant::now();
    }

    pub(super) fn silent_for(&self) -> Duration {
        self.standing.lock().heard.elapsed()
    }

    pub(super) fn load(&self) -> usize {
        self.load.load(Relaxed)
    }

    pub(super) fn take_slot(self: &Arc<Self>) -> Slot {
        self.load.fetch_add(1, Relaxed);
        Slot { member: self.clone(), alone_as: None }
    }

    /// `None` if the job has such a slot here already.
    pub(super) fn take_only_slot_of(self: &Arc<Self>, job: &JobId) -> Option<Slot> {
        let mut slot = self.busy_with.lock().insert(job.clone()).then(|| self.take_slot())?;
        slot.alone_as = Some(job.clone());
        Some(slot)
    }

    pub(super) fn info(&self, now: Timestamp) -> WorkerInfo {
        WorkerInfo {
            name: self.name.to_string(),
            state: self.state(),
            running: self.load(),
            slots: self.slots,
            joined_at: self.joined_at,
            seen_at: Timestamp::from_micros(now.micros() - self.silent_for().as_micros() as i64),
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.member.load.fetch_sub(1, Relaxed);
        self.alone_as.iter().for_each(|job| _ = self.member.busy_with.lock().remove(job));
    }
}
