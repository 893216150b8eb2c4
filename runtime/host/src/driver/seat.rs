//! One tenant's place at the driver, and how it is kept from holding up the others.

use std::{
    collections::{HashMap, VecDeque},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use tickcell_engine::{Effect, Engine, Fate, Room};
use tickcell_model::{
    Change, CodeHash, FiringId, Name, Run, RunId, RunReport, TenantDef, TenantState, Timestamp,
};
use tickcell_sandbox::RunHost;
use tickcell_store::{Batch, StoreError};
use tokio::sync::oneshot;

use super::handover::Handover;
use crate::{
    callbacks::Callbacks,
    mailbox::{Command, Effort, Reply, Work},
    pool::{Offer, Place, Pool, Pools},
    resident::Resident,
    scheduler::Shared,
};

/// What a tenant may take of a round, with its part of the commit, before it has to rest.
const TIME_PER_ROUND: Duration = Duration::from_millis(5);
/// It rests this many times as long as it went over, so it gets at most a fifth of the writer.
const REST_FACTOR: u32 = 4;
/// After each round, while its journal is too long.
const REST_FOR_FOLDING: Duration = Duration::from_millis(100);
// About what a commit takes.
const TIME_PER_ROW: Duration = Duration::from_nanos(300);
const TIME_PER_KIB: Duration = Duration::from_micros(4);
/// So many are still in the processor's cache when they are turned into rows.
const MANY_CHANGES: usize = 120;

pub(crate) struct Seat {
    pub(super) resident: Arc<Resident>,
    /// `None` while it is lent to another thread.
    pub(super) tenancy: Option<Box<Tenancy>>,
    pub(super) commands: VecDeque<Command>,
    /// Kept until they are stored, so that they outlast a failed commit.
    pub(super) reports: Vec<Ended>,
    /// How many of those the engine has.
    pub(super) handed_in: usize,
    /// Runs that have started on the server itself, and have not reported.
    pub(super) running: usize,
    /// The same on Wasm workers.
    pub(super) on_workers: usize,
    /// That of a run which the store has as running, and this seat has not.
    pub(super) fate_of_unknown_runs: Fate,
    pub(super) handover: Handover,
    /// In pools, for the runs that this round has claimed.
    pub(super) places: VecDeque<Place>,
    pub(super) run_host: Arc<dyn RunHost>,
    /// The operator's own tenant is not charged.
    is_paced: bool,
    /// Of this round.
    spent: Duration,
    rests_until: Option<Instant>,
}

#[derive(Default)]
pub(crate) struct Tenancy {
    pub(crate) engine: Engine,
    /// The rows to commit: the engine's, and any that are no business of its.
    pub(crate) batch: Batch,
    /// Callers who wait for a firing's last run.
    pub(crate) waiters: HashMap<FiringId, Vec<oneshot::Sender<Arc<Run>>>>,
    pub(super) effects: Vec<Effect>,
    pub(super) has_new_account: bool,
}

pub(crate) struct Ended {
    pub(super) run: RunId,
    pub(super) report: RunReport,
    pub(super) venue: Venue,
}

#[derive(Clone, Copy)]
pub(crate) enum Venue {
    Server,
    Worker,
    /// One of xxl-job's. Such a run outlasts a shutdown, and the next process adopts it.
    Executor,
}

/// A tenancy on its way back from a heavy command.
pub(crate) struct Loan {
    pub(super) tenant: Arc<Resident>,
    pub(super) tenancy: Box<Tenancy>,
    /// `None` if the command panicked.
    pub(super) reply: Option<Reply>,
}

impl Seat {
    pub(crate) fn new(shared: &Arc<Shared>, tenant: TenantDef) -> Box<Self> {
        let resident = Resident::new(tenant, shared.local.sandbox());
        Box::new(Self {
            run_host: Arc::new(Callbacks::new(shared, resident.clone())),
            is_paced: !resident.tenant().is_the_operators(),
            resident,
            tenancy: Some(Box::default()),
            commands: VecDeque::new(),
            reports: Vec::new(),
            handed_in: 0,
            running: 0,
            on_workers: 0,
            fate_of_unknown_runs: Fate::Crashed,
            handover: Handover::new(),
            places: VecDeque::new(),
            spent: Duration::ZERO,
            rests_until: None,
        })
    }

    /// Loads its engine afresh, and recovers what is unfinished. One that `is_new` is yet to be listed.
    pub(crate) fn load(
        &mut self,
        shared: &Shared,
        tenant: TenantDef,
        is_new: bool,
    ) -> Result<(), StoreError> {
        let Tenancy { engine, batch, has_new_account, .. } =
            &mut **self.tenancy.insert(Box::default());
        let (resident, state, listing) =
            (&self.resident, tenant.state, Change::Tenant(tenant.into()));
        engine.replay(&listing);
        if is_new {
            batch.add(&resident.name, &listing);
        }
        if state != TenantState::Deleting {
            shared.store.load(&resident.name, |change| engine.replay(&change))?;
            resident.status.lock().runs = engine.status().runs;
            engine.set_heard(shared.listeners.is_heard());
            engine.recover(shared.clock.now(), |run| {
                resident.live_run(run).map_or(self.fate_of_unknown_runs, |_| Fate::Alive)
            });
        }
        (*has_new_account, self.handed_in) = (true, 0);
        self.hand_in_reports(shared.clock.now());
        Ok(())
    }

    pub(crate) fn resident(&self) -> &Resident {
        &self.resident
    }

    pub(crate) fn pool_tokens(&self) -> Vec<CodeHash> {
        self.engine().map(Pool::tokens_of).unwrap_or_default()
    }

    pub(super) fn take_report(&mut self, ended: Ended) {
        match ended.venue {
            Venue::Server => self.running -= 1,
            Venue::Worker => self.on_workers -= 1,
            Venue::Executor => return self.reports.push(ended),
        }
        self.handover.see_end_of(ended.run);
        self.reports.push(ended);
    }

    pub(super) fn engine(&self) -> Option<&Engine> {
        self.tenancy.as_ref().map(|tenancy| &tenancy.engine)
    }

    pub(super) fn hand_in_reports(&mut self, now: Timestamp) {
        if let Some(tenancy) = &mut self.tenancy {
            for Ended { run, report, .. } in &self.reports[self.handed_in..] {
                tenancy.engine.finish(*run, report, now);
                tenancy.gather_if_many(&self.resident.name);
            }
            self.handed_in = self.reports.len();
        }
    }

    /// Carries out the commands that wait. Among other tenants, it stops at a heavy one.
    pub(super) fn serve(
        &mut self,
        now: Timestamp,
        has_neighbours: bool,
        replies: &mut Vec<Reply>,
    ) -> thread::Result<()> {
        let may_run_here =
            |command: &mut Command| !has_neighbours || command.effort == Effort::Light;
        while !self.commands.is_empty()
            && self.is_ready()
            && let Some(command) = self.commands.pop_front_if(may_run_here)
        {
            let work = || self.timed(|tenancy| (command.work)(tenancy, now));
            replies.extend(catch_unwind(AssertUnwindSafe(work))?);
        }
        Ok(())
    }

    pub(super) fn claim(&mut self, now: Timestamp, room: &mut Room, pools: &Pools) -> bool {
        let (tenant, mut places) = (self.resident.name.clone(), std::mem::take(&mut self.places));
        let mut offer = Offer { pools, tenant: &tenant, places: &mut places };
        let has_claimed =
            self.timed(|tenancy| tenancy.engine.claim(now, room, &mut offer)).unwrap_or(false);
        self.places = places;
        self.tenancy.iter_mut().for_each(|tenancy| tenancy.gather_if_many(&self.resident.name));
        has_claimed
    }

    /// Takes the tenancy away with its next command, if that is heavy. Call it after a commit.
    pub(super) fn lend(&mut self, now: Timestamp) -> Option<impl FnOnce() -> Loan + use<>> {
        let is_next = self.commands.front().is_some_and(|command| command.effort == Effort::Heavy);
        if !is_next || !self.is_ready() {
            return None;
        }
        let (mut tenancy, work): (_, Work<Tenancy>) =
            (self.tenancy.take()?, self.commands.pop_front()?.work);
        let tenant = self.resident.clone();
        Some(move || {
            let reply = catch_unwind(AssertUnwindSafe(|| {
                let reply = work(&mut tenancy, now);
                tenancy.gather(&tenant.name);
                reply
            }));
            Loan { tenant, tenancy, reply: reply.ok() }
        })
    }

    /// Whether it takes commands and starts runs.
    pub(super) fn is_ready(&self) -> bool {
        self.tenancy.is_some() && self.spent <= TIME_PER_ROUND && self.rest_left().is_none()
    }

    /// Whether nothing but input or its engine's next wake can give it something to do.
    pub(super) fn is_idle(&self, now: Timestamp) -> bool {
        self.commands.is_empty()
            && self.reports.is_empty()
            && !self.handover.is_tried()
            && self.engine().is_some_and(|engine| {
                !engine.has_a_last_try_waiting()
                    && !engine.is_running_a_last_try()
                    && engine.next_wake().is_none_or(|time| time > now)
            })
    }

    pub(super) fn rest_left(&self) -> Option<Duration> {
        self.rests_until?.checked_duration_since(Instant::now())
    }

    /// Charges it for the rows and the bytes that it had in the round's commit.
    pub(super) fn end_round(&mut self, (rows, bytes): (usize, usize)) {
        let committing = TIME_PER_ROW * rows as u32 + TIME_PER_KIB * (bytes >> 10) as u32;
        if let Some(over) =
            (std::mem::take(&mut self.spent) + committing).checked_sub(TIME_PER_ROUND)
            && self.is_paced
        {
            self.rest(over * REST_FACTOR);
        }
    }

    pub(super) fn wait_for_folding(&mut self) {
        if self.rest_left().is_none() {
            self.rest(REST_FOR_FOLDING);
        }
    }

    fn rest(&mut self, time: Duration) {
        self.rests_until = Some(Instant::now() + self.rest_left().unwrap_or_default() + time);
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Tenancy) -> T) -> Option<T> {
        let began = self.is_paced.then(Instant::now);
        let result = work(self.tenancy.as_mut()?);
        self.spent += began.map_or(Duration::ZERO, |began| began.elapsed());
        Some(result)
    }
}

impl Tenancy {
    fn gather_if_many(&mut self, tenant: &Name) {
        if self.engine.unstored() >= MANY_CHANGES {
            self.gather(tenant);
        }
    }

    /// Turns the engine's output into rows and effects.
    pub(super) fn gather(&mut self, tenant: &Name) {
        let mut output = self.engine.take_output();
        for change in output.changes {
            self.has_new_account |=
                matches!(change, Change::Tenant(_) | Change::Token(..) | Change::Pool(..));
            self.batch.add(tenant, &change);
        }
        self.effects.append(&mut output.effects);
    }
}
