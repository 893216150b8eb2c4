//! Whether runs start.

use tickcell_model::{EventKind, Timestamp, api::SchedulerState};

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

    pub(crate) fn state(self) -> SchedulerState {
        match self {
            Self::Standby | Self::StartsAt(_) => SchedulerState::Standby,
            Self::Started => SchedulerState::Started,
            Self::ShuttingDown | Self::Exited => SchedulerState::ShuttingDown,
        }
    }
}

impl Driver {
    pub(super) fn mode(&self) -> Mode {
        *self.mode.borrow()
    }

    /// A tenant that waits to be handed over goes on as it did before the shutdown.
    pub(super) fn starts_runs(&self) -> bool {
        self.mode() == Mode::Started || self.was_started && self.is_handing_over()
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
        self.was_started = self.mode.send_replace(new) == Mode::Started;
        events.iter().for_each(|&kind| self.shared.announce(kind, None));
    }

    pub(super) fn start_if_due(&mut self, now: Timestamp) {
        if matches!(self.mode(), Mode::StartsAt(time) if time <= now) {
            self.enter(Mode::Started, now);
        }
    }
}
