use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{RunCounts, Timestamp};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Period {
    #[default]
    Minute,
    Hour,
    Day,
}

impl Period {
    pub const ALL: [Self; 3] = [Self::Minute, Self::Hour, Self::Day];

    pub fn length(self) -> Duration {
        Duration::from_secs([60, 3600, 86_400][self as usize])
    }

    /// How many are kept. Each new one takes the place of the oldest.
    pub fn kept(self) -> u32 {
        [60, 48, 30][self as usize]
    }

    /// The beginning of the one that `time` is in, by UTC.
    pub fn start(self, time: Timestamp) -> Timestamp {
        let length = self.length().as_secs().cast_signed();
        Timestamp::from_seconds(time.seconds() - time.seconds().rem_euclid(length))
    }
}

/// The runs that ended in one period.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    pub start: Timestamp,
    pub runs: RunCounts,
    /// How many of them had a guest that started.
    pub started: u64,
    /// From when each was due to its guest's start, in microseconds.
    pub total_lateness_us: u64,
    pub most_lateness_us: u64,
}

impl Activity {
    pub fn nothing(start: Timestamp) -> Self {
        let runs = RunCounts::default();
        Self { start, runs, started: 0, total_lateness_us: 0, most_lateness_us: 0 }
    }

    pub fn add_lateness(&mut self, lateness: Duration) {
        let micros = lateness.as_micros() as u64;
        self.started += 1;
        self.total_lateness_us = self.total_lateness_us.saturating_add(micros);
        self.most_lateness_us = self.most_lateness_us.max(micros);
    }
}

impl Default for Activity {
    fn default() -> Self {
        Self::nothing(Timestamp::MIN)
    }
}
