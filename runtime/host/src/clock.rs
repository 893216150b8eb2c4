use std::{
    sync::Arc,
    time::{Duration, SystemTime},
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
}

impl Clock {
    pub fn now(&self) -> Timestamp {
        match self {
            #[expect(clippy::disallowed_methods, reason = "the one place that reads it")]
            Self::System => SystemTime::now().into(),
            Self::Manual(clock) => clock.now(),
        }
    }

    pub(crate) fn wake_on_change(&self, mailbox: &Mailbox) {
        if let Self::Manual(clock) = self {
            clock.0.lock().watchers.push(mailbox.clone());
        }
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
