//! Which tenants a round has to visit. Among thousands, few have anything to do at one time.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tickcell_model::{Name, Timestamp};

use super::Seat;

#[derive(Default)]
pub(super) struct Seats {
    pub(super) awake: BTreeMap<Name, Box<Seat>>,
    /// Each with its alarm.
    asleep: HashMap<Name, (Box<Seat>, Option<Timestamp>)>,
    alarms: BTreeSet<(Timestamp, Name)>,
    last_seen: Option<Timestamp>,
}

impl Seats {
    pub(super) fn len(&self) -> usize {
        self.awake.len() + self.asleep.len()
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Seat> {
        self.awake.values().chain(self.asleep.values().map(|(seat, _)| seat)).map(Box::as_ref)
    }

    pub(super) fn next_alarm(&self) -> Option<Timestamp> {
        self.alarms.first().map(|(time, _)| *time)
    }

    pub(super) fn wake(&mut self, tenant: &Name) -> Option<&mut Seat> {
        if !self.awake.contains_key(tenant) {
            let (tenant, (seat, alarm)) = self.asleep.remove_entry(tenant)?;
            alarm.map(|time| self.alarms.remove(&(time, tenant.clone())));
            self.awake.insert(tenant, seat);
        }
        self.awake.get_mut(tenant).map(Box::as_mut)
    }

    pub(super) fn wake_all(&mut self) {
        self.alarms.clear();
        self.awake.extend(self.asleep.drain().map(|(tenant, (seat, _))| (tenant, seat)));
    }

    /// Wakes those that are due, or all if the clock has stepped back.
    pub(super) fn see_clock(&mut self, now: Timestamp) {
        if self.last_seen.replace(now) > Some(now) {
            self.wake_all();
        }
        while let Some((_, tenant)) = self.alarms.first().filter(|(time, _)| *time <= now).cloned()
        {
            self.wake(&tenant);
        }
    }

    /// Call this after a commit.
    pub(super) fn let_sleep(&mut self, now: Timestamp) {
        for (tenant, seat) in self.awake.extract_if(.., |_, seat| seat.is_idle(now)) {
            let alarms = seat.engine().map(|engine| [engine.next_wake(), engine.next_deadline()]);
            let alarm = alarms.into_iter().flatten().flatten().min();
            self.alarms.extend(alarm.map(|time| (time, tenant.clone())));
            self.asleep.insert(tenant, (seat, alarm));
        }
    }
}
