use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use tickcell_model::Timestamp;

use crate::mailbox::{Input, Mailbox};

/// The wall clock that schedules go by. Timeouts always go by the system's monotonic clock.
#[derive(Clone, Default)]
pub enum Clock {
    #[default]
    System,
    Manual(ManualClock),
    /// What a node of a cluster has in place of the system's.
    Shared(SharedClock),
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            #[expect(clippy::disallowed_methods, reason = "the one place that reads it")]
            Self::System => SystemTime::now().into(),
            Self::Manual(clock) => clock.now(),
            Self::Shared(clock) => clock.now(),
        }
    }

    pub(crate) fn wake_on_change(&self, mailbox: &Mailbox) {
        if let Self::Manual(clock) = self {
            clock.0.lock().watchers.push(mailbox.clone());
        }
    }
}

/// The database's clock, carried on between its answers by the monotonic one. So all nodes go by
/// one time, whatever their own wall clocks say.
#[derive(Clone)]
pub struct SharedClock {
    origin: Instant,
    micros_at_origin: Arc<AtomicI64>,
}

impl SharedClock {
    pub(crate) fn new(now: Timestamp) -> Self {
        Self { origin: Instant::now(), micros_at_origin: Arc::new(now.micros().into()) }
    }

    pub fn now(&self) -> Timestamp {
        let elapsed = self.origin.elapsed().as_micros() as i64;
        Timestamp::from_micros(self.micros_at_origin.load(Relaxed) + elapsed)
    }

    /// Moves it no further than it must, for `time` to have come between those two moments.
    pub(crate) fn keep_to(&self, time: Timestamp, between: [Instant; 2]) {
        let [most, least] = between.map(|it| time.micros() - (it - self.origin).as_micros() as i64);
        self.micros_at_origin
            .store(self.micros_at_origin.load(Relaxed).clamp(least, most), Relaxed);
    }
}

/// A clock that moves only when it is told to, for tests. Clones are the same clock.
#[derive(Clone)]
pub struct ManualClock(Arc<Mutex<Manual>>);

struct Manual {
    now: Timestamp,
    watchers: Vec<Mailbox>,
}

impl ManualClock {
    pub fn new(now: Timestamp) -> Self {
        Self(Arc::new(Mutex::new(Manual { now, watchers: Vec::new() })))
    }

    pub fn now(&self) -> Timestamp {
        self.0.lock().now
    }

    pub fn set(&self, now: Timestamp) {
        let mut manual = self.0.lock();
        manual.now = now;
        manual.watchers.retain(|watcher| watcher.send(Input::Wake));
    }

    pub fn advance(&self, by: Duration) {
        self.set(self.now() + by);
    }
}

impl From<ManualClock> for Clock {
    fn from(clock: ManualClock) -> Self {
        Self::Manual(clock)
    }
}
