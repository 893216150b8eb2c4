//! Drives the engine and the store as the host does: in rounds, with one commit for each.

use std::{collections::BTreeMap, mem::take, sync::Arc};

use tickcell_engine::{Effect, Engine, Fate, Output, Pools, Room};
use tickcell_model::{Change, Name, Refusal, RunId, RunReport, Timestamp};
use tickcell_store::{Batch, Store};

use crate::{
    command::Command,
    disk::{Cue, Disk},
    guest::Guest,
};

pub(crate) const TENANT: Name = Name::DEFAULT_TENANT;
/// Each takes one run.
pub(crate) const WORKERS: usize = 2;

pub(crate) struct Server {
    pub(crate) disk: Disk,
    pub(crate) store: Store,
    pub(crate) engine: Engine,
    pub(crate) guests: BTreeMap<RunId, Guest>,
    pub(crate) commands: Vec<Command>,
    /// If the engine is to be loaded afresh, the fate of the runs that have no guest.
    pub(crate) reload: Option<Fate>,
    slots: usize,
    calls: Vec<Call>,
}

/// One call to the engine, with all that came of it.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) input: Input,
    pub(crate) output: Output,
}

#[derive(Debug)]
pub(crate) enum Input {
    Recover {
        alive: Vec<RunId>,
        others: Fate,
    },
    Clock,
    Report(RunId, Box<RunReport>),
    Command(Command, Result<(), Refusal>),
    Claim,
    /// It found nothing more to start, in this room, and would sleep until `wake`.
    Rest {
        room: Room,
        has_free_worker: bool,
        wake: Option<Timestamp>,
    },
}

/// How many are free.
pub(crate) struct Workers(pub(crate) usize);

impl Pools for Workers {
    fn has_room(&self, _: &Name) -> bool {
        self.0 > 0
    }

    fn workers(&self, _: &Name) -> Vec<Arc<str>> {
        (0..WORKERS).map(|number| number.to_string().into()).collect()
    }

    fn take(&mut self, _: &Name) {
        self.0 -= 1;
    }
}

impl Server {
    pub(crate) fn new(slots: usize) -> Self {
        let (disk, reload) = (Disk::new(), Some(Fate::Crashed));
        let (engine, guests, commands, calls) = Default::default();
        let store = Store::new(disk.clone()).unwrap();
        Self { disk, store, engine, guests, commands, reload, slots, calls }
    }

    /// Only the disk is left.
    pub(crate) fn crash(&mut self) {
        (self.engine, self.guests, self.commands) = Default::default();
        (self.store, self.reload) = (Store::new(self.disk.clone()).unwrap(), Some(Fate::Crashed));
    }

    /// What the store holds, before any recovery.
    pub(crate) fn load(&self) -> Engine {
        let mut engine = Engine::default();
        for tenant in self.store.tenants().unwrap() {
            engine.replay(&Change::Tenant(tenant.into()));
        }
        self.store.load(&TENANT, |change| engine.replay(&change)).unwrap();
        engine.set_heard(true);
        engine
    }

    /// Returns the calls whose changes are on the disk, whatever the commit has answered.
    pub(crate) fn round(&mut self, cue: Cue, now: Timestamp) -> Vec<Call> {
        match self.reload {
            Some(others) => self.recover(others, now),
            None => self.serve(now),
        }
        let (calls, mut batch) = (take(&mut self.calls), Batch::default());
        for change in calls.iter().flat_map(|call| &call.output.changes) {
            batch.add(&TENANT, change);
        }
        if batch.is_empty() || self.disk.cued(&[cue], || self.store.commit(batch)).is_ok() {
            self.dispatch(&calls);
            return calls;
        }
        // A process whose first commit fails does not start.
        self.reload.get_or_insert(Fate::NeverStarted);
        if cue == Cue::FailsThoughStored { calls } else { Vec::new() }
    }

    fn recover(&mut self, others: Fate, now: Timestamp) {
        self.commands.clear();
        self.store.reopen().unwrap();
        self.engine = self.load();
        let alive = Vec::from_iter(self.guests.keys().copied());
        self.engine.recover(now, |run| if alive.contains(&run) { Fate::Alive } else { others });
        self.note(Input::Recover { alive, others });
        self.hand_in_reports(now);
        for (run, guest) in &mut self.guests {
            guest.was_told_to_stop |= self.engine.live(*run).is_err();
        }
    }

    fn serve(&mut self, now: Timestamp) {
        self.engine.see_clock(now);
        self.note(Input::Clock);
        self.hand_in_reports(now);
        for command in take(&mut self.commands) {
            let reply = command.clone().carry_out(&mut self.engine, now);
            self.note(Input::Command(command, reply));
        }

        let busy = |is_on_pool| {
            self.guests
                .values()
                .filter(|it| it.report.is_none() && it.is_on_pool == is_on_pool)
                .count()
        };
        let last_try = !self.engine.is_running_a_last_try();
        let mut room = Room { slots: self.slots - busy(false), last_try };
        let mut workers = Workers(WORKERS.saturating_sub(busy(true)));
        while self.engine.claim(now, &mut room, &mut workers) {
            self.note(Input::Claim);
        }
        let wake = self.engine.next_wake_where(|pool| room.is_in(pool, &workers));
        self.note(Input::Rest { room, has_free_worker: workers.0 > 0, wake });
    }

    fn hand_in_reports(&mut self, now: Timestamp) {
        let reports = self.guests.iter().filter_map(|(run, it)| Some((*run, it.report.clone()?)));
        for (run, report) in reports.collect::<Vec<_>>() {
            self.engine.finish(run, &report, now);
            self.note(Input::Report(run, Box::new(report)));
        }
    }

    fn note(&mut self, input: Input) {
        self.calls.push(Call { input, output: self.engine.take_output() });
    }

    fn dispatch(&mut self, calls: &[Call]) {
        self.reload = None;
        self.guests.retain(|_, guest| guest.report.is_none());
        for Call { input, output } in calls {
            if let Input::Command(Command::Checkpoint(run, writes), Ok(())) = input {
                // A guest whose job keeps no data cannot tell.
                self.guests.get_mut(run).unwrap().data.mark_stored(writes).ok();
            }
            for effect in &output.effects {
                match effect {
                    Effect::Start(request) | Effect::Adopt(request) => {
                        assert!(self.guests.insert(request.id, Guest::new(request)).is_none());
                    }
                    Effect::Stop(run, _) => {
                        self.guests.entry(*run).and_modify(|guest| guest.was_told_to_stop = true);
                    }
                    _ => {}
                }
            }
        }
    }
}
