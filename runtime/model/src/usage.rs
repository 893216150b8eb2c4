use std::{ops::AddAssign, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fuel, Period, RunReport, Timestamp};

/// What the runs that ended in one hour have used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Its beginning.
    pub hour: Timestamp,
    /// Those whose guest started.
    pub runs: u64,
    pub fuel: Fuel,
    /// From each guest's start to its end, in microseconds.
    pub time_us: u64,
    /// Sent and received over HTTP.
    pub network_bytes: u64,
    pub log_bytes: u64,
    /// The most that counted against the quota `stored`.
    pub stored_bytes: u64,
}

impl Usage {
    pub const HOUR: Duration = Duration::from_secs(3600);

    /// Of the hour that `time` is in.
    pub fn nothing(time: Timestamp) -> Self {
        Self {
            hour: Period::Hour.start(time),
            runs: 0,
            fuel: Fuel(0),
            time_us: 0,
            network_bytes: 0,
            log_bytes: 0,
            stored_bytes: 0,
        }
    }

    pub fn of(report: &RunReport) -> Self {
        Self {
            runs: report.started_at.is_some().into(),
            fuel: report.fuel,
            time_us: report.elapsed.as_micros() as u64,
            network_bytes: report.network_bytes,
            log_bytes: report
                .log
                .iter()
                .flat_map(|log| &**log)
                .map(|line| line.text.len() as u64)
                .sum(),
            ..Self::nothing(report.finished_at)
        }
    }
}

impl Default for Usage {
    fn default() -> Self {
        Self::nothing(Timestamp::MIN)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.runs = self.runs.saturating_add(more.runs);
        self.fuel.0 = self.fuel.0.saturating_add(more.fuel.0);
        self.time_us = self.time_us.saturating_add(more.time_us);
        self.network_bytes = self.network_bytes.saturating_add(more.network_bytes);
        self.log_bytes = self.log_bytes.saturating_add(more.log_bytes);
        self.stored_bytes = self.stored_bytes.max(more.stored_bytes);
    }
}
