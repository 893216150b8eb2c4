//! Nothing sticks: the engine rests only when nothing can start, and wakes when something can.

use std::{cmp::max, time::Duration};

use tickcell_engine::Room;
use tickcell_model::{Key, Overlap, Timestamp};

use super::{Model, runs::State};

impl Model {
    pub(super) fn rest(&self, room: Room, has_free_worker: bool, wake: Option<Timestamp>) {
        assert!(wake.is_none_or(|wake| wake > self.now), "it rests, but would wake at once");
        // A clock that has stepped back makes the tenant seem to have used its rate of firings.
        let pace = Duration::from_secs(u64::from(self.now < self.latest));
        for (key, job) in self.jobs.iter().filter(|_| !self.is_suspended) {
            if job.spec.run_on.as_ref().map_or(room.slots > 0, |_| has_free_worker) {
                let due = self.first_due(key, room.last_try && pace.is_zero());
                let is_in_time = |due| wake.is_some_and(|wake| wake <= max(due, self.now + pace));
                assert!(due.is_none_or(is_in_time), "{key} is due at {due:?}, not {wake:?}");
            }
        }
    }

    /// By when something of a job's has to have had its turn.
    fn first_due(&self, key: &Key, has_room_for_a_last_try: bool) -> Option<Timestamp> {
        let (job, has_room) = (&self.jobs[key], self.has_room(key));
        let holds_triggers =
            !has_room && matches!(job.spec.overlap, Overlap::Wait | Overlap::Allow);
        let triggers = self.triggers_of(key).filter(|it| !holds_triggers && !self.is_paused(it));
        let times = triggers.filter_map(|it| Some(it.times.next? + it.declared.jitter));

        let firings = self.firings_of(key).filter(|firing| firing.has_begun || has_room);
        let parts = firings.flat_map(|firing| firing.parts.values());
        let waits = parts.filter_map(|part| match &part.state {
            _ if part.has_run && job.paused_since.is_some() => None,
            _ if part.is_on_last_try() && !has_room_for_a_last_try => None,
            State::Waiting { since, wait } => Some(*since + *wait.end()),
            _ => None,
        });
        times.chain(waits).min()
    }
}
