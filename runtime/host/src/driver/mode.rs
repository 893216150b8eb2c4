//! Whether runs start.

use tickcell_model::{EventKind, Timestamp};

use super::Driver;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Standby,
    /// In standby until then.
    StartsAt(Timestamp),
    Started,
    ShuttingDown,
    Exited,
}

impl Mode {
    pub(crate) fn is_final(self) -> bool {
        matches!(self, Self::ShuttingDown | Self::Exited)
    }
}

impl Driver {
    pub(super) fn mode(&self) -> Mode {
        *self.mode.borrow()
    }

    pub(super) fn enter(&mut self, new: Mode, now: Timestamp) {
        use EventKind::*;
        let events: &[EventKind] = match (self.mode(), new) {
            (old, _) if old == new || old.is_final() => return,
            (Mode::Started, Mode::StartsAt(_)) => return,
            (_, Mode::StartsAt(time)) if time <= now => return self.enter(Mode::Started, now),
            (_, Mode::Started) => &[SchedulerStarting, SchedulerStarted],
            (Mode::Started, Mode::Standby) => &[SchedulerStandby],
            (_, Mode::ShuttingDown) => &[SchedulerShuttingDown],
            _ => &[],
        };
        self.mode.send_replace(new);
        events.iter().for_each(|&kind| self.shared.announce(kind, None));
    }

    pub(super) fn start_if_due(&mut self, now: Timestamp) {
        if matches!(self.mode(), Mode::StartsAt(time) if time <= now) {
            self.enter(Mode::Started, now);
        }
    }
}
