//! The thread that drives the engines.
//!
//! Each round takes all the input that has gathered, starts what is due, commits once, and only
//! then lets replies and runs out. Input gathers again during the commit, so the slower the disk,
//! the larger the batch.

mod commit;
mod dispatch;
mod mode;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

pub(crate) use dispatch::{Ended, LiveRuns};
pub(crate) use mode::Mode;
use tickcell_engine::{Engine, Room};
use tickcell_model::{Change, FiringId, Name, Run, Stop, Timestamp};
use tickcell_sandbox::RunHost;
use tickcell_store::StoreError;
use tokio::{
    runtime,
    sync::{oneshot, watch},
};

use crate::{
    callbacks::Callbacks,
    mailbox::{Input, Reply},
    scheduler::Shared,
};

/// So that a clock that steps is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// Bounds how long a round keeps the next one waiting.
const MAX_STEPS_PER_ROUND: usize = 4096;

pub(crate) struct Driver {
    shared: Arc<Shared>,
    guests: runtime::Handle,
    max_running: usize,
    tenancies: BTreeMap<Name, Tenancy>,
    mode: watch::Sender<Mode>,
    /// Runs that have started, and have not reported.
    running: usize,
    /// Kept until they are stored, so that they outlast a failed commit.
    reports: Vec<Ended>,
    replies: Vec<Reply>,
    /// While the store is failing, when to try it again.
    retry_at: Option<Instant>,
    /// Dropped when no run is live or unstored.
    drain_waiters: Vec<oneshot::Sender<()>>,
}

/// One tenant's part of the driver.
pub(crate) struct Tenancy {
    pub(crate) engine: Engine,
    /// What is to be stored but is no business of the engine's.
    pub(crate) other_changes: Vec<Change>,
    /// Callers who wait for a firing's last run.
    pub(crate) waiters: HashMap<FiringId, oneshot::Sender<Arc<Run>>>,
    run_host: Arc<dyn RunHost>,
}

impl Driver {
    /// Loads the store, and recovers what the last process left unfinished.
    pub(crate) fn new(
        shared: Arc<Shared>,
        guests: runtime::Handle,
        max_running: usize,
    ) -> Result<Self, StoreError> {
        let tenancy = Tenancy {
            engine: Engine::default(),
            other_changes: Vec::new(),
            waiters: HashMap::new(),
            run_host: Arc::new(Callbacks::new(&shared, Name::DEFAULT_TENANT)),
        };
        let mut driver = Self {
            shared,
            guests,
            max_running,
            tenancies: BTreeMap::from([(Name::DEFAULT_TENANT, tenancy)]),
            mode: watch::Sender::new(Mode::Standby),
            running: 0,
            reports: Vec::new(),
            replies: Vec::new(),
            retry_at: None,
            drain_waiters: Vec::new(),
        };
        driver.load(tickcell_engine::Fate::Crashed)?;
        Ok(driver)
    }

    pub(crate) fn watch_mode(&self) -> watch::Receiver<Mode> {
        self.mode.subscribe()
    }

    pub(crate) fn run(mut self, inputs: mpsc::Receiver<Input>) {
        let mut exit = false;
        while !exit {
            let first = inputs.recv_timeout(self.time_to_sleep()).ok();
            self.retry_store();
            let now = self.shared.clock.now();
            for Tenancy { engine, .. } in self.tenancies.values_mut() {
                engine.set_heard(self.shared.listeners.is_heard());
                engine.see_clock(now);
            }
            self.start_if_due(now);
            for input in first.into_iter().chain(inputs.try_iter()).take(MAX_STEPS_PER_ROUND) {
                exit |= matches!(input, Input::Exit);
                self.take(input, now);
            }
            if self.can_start_runs() {
                self.claim(now);
            }
            self.commit();
            if self.running == 0 && self.reports.is_empty() {
                self.drain_waiters.clear();
            }
        }
        drop(inputs);
        self.mode.send_replace(Mode::Exited);
    }

    fn take(&mut self, input: Input, now: Timestamp) {
        let store_works = self.retry_at.is_none();
        match input {
            Input::Command(tenant, command) => {
                if let Some(tenancy) = self.tenancies.get_mut(&tenant).filter(|_| store_works) {
                    // Its caller may have begun to listen since this round began.
                    tenancy.engine.set_heard(self.shared.listeners.is_heard());
                    self.replies.push(command(tenancy, now));
                }
            }
            Input::Ended(ended) => {
                self.running -= 1;
                if let Some(tenancy) = self.tenancies.get_mut(&ended.tenant).filter(|_| store_works)
                {
                    tenancy.finish(&ended, now);
                }
                self.reports.push(*ended);
            }
            Input::Wake => {}
            Input::Enter(mode) => self.enter(mode, now),
            Input::AskMode(asker) => asker.send(self.mode()).unwrap_or_default(),
            Input::Drain(waiter) => {
                self.enter(Mode::ShuttingDown, now);
                self.drain_waiters.push(waiter);
            }
            Input::CutOff | Input::Exit => {
                self.enter(Mode::ShuttingDown, now);
                self.stop_runs(Stop::CutOff, |_, _| true);
            }
        }
    }

    fn can_start_runs(&self) -> bool {
        self.mode() == Mode::Started && self.retry_at.is_none() && self.running < self.max_running
    }

    /// Offers the free slots to the tenants, one at a time and in turn.
    fn claim(&mut self, now: Timestamp) {
        let mut engines: Vec<_> = self.tenancies.values_mut().map(|t| &mut t.engine).collect();
        let mut room = Room {
            slots: self.max_running - self.running,
            last_try: !engines.iter().any(|engine| engine.is_running_a_last_try()),
        };
        let mut steps = 0;
        while !engines.is_empty() && steps < MAX_STEPS_PER_ROUND {
            steps += engines.len();
            engines.retain_mut(|engine| engine.claim(now, &mut room));
        }
    }

    fn time_to_sleep(&self) -> Duration {
        let wakes = self.tenancies.values().filter_map(|tenancy| tenancy.engine.next_wake());
        let wake = match self.mode() {
            Mode::StartsAt(time) => Some(time),
            _ => wakes.min().filter(|_| self.can_start_runs()),
        };
        wake.map_or(LONGEST_SLEEP, |wake| wake.since(self.shared.clock.now()).min(LONGEST_SLEEP))
    }
}

impl Tenancy {
    fn finish(&mut self, Ended { run, report, log, .. }: &Ended, now: Timestamp) {
        self.engine.finish(*run, report, now);
        self.other_changes.extend((!log.is_empty()).then(|| Change::Log(*run, log.clone())));
    }
}
