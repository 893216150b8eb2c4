//! Counting runs by the minute, the hour and the day.

use tickcell_model::{Activity, Change, Period, Timestamp};

use crate::Engine;

#[derive(Clone, Default)]
pub(crate) struct Activities {
    /// The latest of each period.
    pub(crate) latest: [Activity; Period::ALL.len()],
    are_new: bool,
}

impl Engine {
    pub(crate) fn count_activity(&mut self, now: Timestamp, count: impl Fn(&mut Activity)) {
        let starts = Period::ALL.map(|period| period.start(now));
        if starts != self.activities.latest.map(|activity| activity.start) {
            self.flush_activity();
        }
        for (activity, start) in self.activities.latest.iter_mut().zip(starts) {
            if activity.start != start {
                *activity = Activity::nothing(start);
            }
            count(activity);
        }
        self.activities.are_new = true;
    }

    pub(crate) fn flush_activity(&mut self) {
        if std::mem::take(&mut self.activities.are_new) {
            let latest = Period::ALL.into_iter().zip(self.activities.latest);
            self.output.changes.extend(latest.map(|(period, it)| Change::Activity(period, it)));
        }
    }
}
