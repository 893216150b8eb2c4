//! The thread that drives the engines.
//!
//! Each round takes all the input that has gathered, starts what is due, commits once, and only
//! then lets replies and runs out. Input gathers again during the commit, so the slower the disk,
//! the larger the batch.

mod commit;
mod dispatch;
mod handover;
mod mode;
mod seat;
mod seats;
mod tenants;
#[cfg(test)]
mod tests;

use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

pub(crate) use mode::Mode;
pub(crate) use seat::{Ended, Loan, Seat, Tenancy, Venue};
use seats::Seats;
use tickcell_engine::{Engine, Room};
use tickcell_model::{Name, Stop, Timestamp};
use tickcell_store::{Batch, StoreError};
use tokio::{
    runtime,
    sync::{oneshot, watch},
};

use crate::{
    mailbox::{Input, Reply},
    resident::Resident,
    scheduler::Shared,
};

/// So that a clock that steps is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// Bounds how long a round keeps the next one waiting.
const MAX_STEPS_PER_ROUND: usize = 4096;
const GATHERING: Duration = Duration::from_millis(3);
/// A processor takes longer than [`GATHERING`] for this many of the quickest runs.
const LONG_QUEUE: usize = 250;

pub(crate) struct Driver {
    shared: Arc<Shared>,
    guests: runtime::Handle,
    max_running: usize,
    seats: Seats,
    /// Those that are removed in this round.
    departed: Vec<Name>,
    /// The next slot is first offered to the tenant after this one.
    last_served: Name,
    /// Those whose leases are lost, with whoever waits for them to be gone.
    evictions: Vec<(Vec<Name>, oneshot::Sender<()>)>,
    mode: watch::Sender<Mode>,
    /// Before it entered that mode.
    was_started: bool,
    is_cut_off: bool,
    /// Runs that have started on the server itself, and have not reported.
    running: usize,
    /// The same on Wasm workers.
    on_workers: usize,
    /// How many of those have reported in this round.
    worker_reports: usize,
    /// Rows that belong to no seat.
    batch: Batch,
    replies: Vec<Reply>,
    /// While the store is failing, when to try it again.
    retry_at: Option<Instant>,
    /// Dropped when no run is live or unstored.
    drain_waiters: Vec<oneshot::Sender<()>>,
}

impl Driver {
    /// Loads the store, and recovers what the last process left unfinished.
    pub(crate) fn new(
        shared: Arc<Shared>,
        guests: runtime::Handle,
        max_running: usize,
    ) -> Result<Self, StoreError> {
        let mut driver = Self {
            shared,
            guests,
            max_running,
            seats: Seats::default(),
            departed: Vec::new(),
            last_served: Name::DEFAULT_TENANT,
            evictions: Vec::new(),
            mode: watch::Sender::new(Mode::Standby),
            was_started: false,
            is_cut_off: false,
            running: 0,
            on_workers: 0,
            worker_reports: 0,
            batch: Batch::default(),
            replies: Vec::new(),
            retry_at: None,
            drain_waiters: Vec::new(),
        };
        driver.load()?;
        Ok(driver)
    }

    pub(crate) fn watch_mode(&self) -> watch::Receiver<Mode> {
        self.mode.subscribe()
    }

    pub(crate) fn run(mut self, inputs: mpsc::Receiver<Input>) {
        let mut exit = false;
        while !exit {
            self.let_input_gather();
            let first = inputs.recv_timeout(self.time_to_sleep()).ok();
            self.retry_store();
            let now = self.shared.clock.now();
            self.start_if_due(now);
            self.seats.see_clock(now);
            for input in first.into_iter().chain(inputs.try_iter()).take(MAX_STEPS_PER_ROUND) {
                exit |= matches!(input, Input::Exit);
                self.take(input, now);
            }
            if self.retry_at.is_none() {
                self.serve(now);
            }
            self.steer_handovers();
            if self.retry_at.is_none() {
                self.claim(now);
                self.commit();
                self.lend();
            }
            self.finish_handovers();
            if self.retry_at.is_none() {
                self.seats.let_sleep(now);
            }
            if !self.drain_waiters.is_empty() && self.is_drained() {
                self.drain_waiters.clear();
            }
        }
        drop(inputs);
        self.mode.send_replace(Mode::Exited);
    }

    fn is_drained(&self) -> bool {
        self.running + self.on_workers == 0
            && self.seats.awake.values().all(|seat| seat.reports.is_empty())
            && (self.seats.len() == 0 || self.retry_at.is_some() || !self.is_handing_over())
    }

    /// While runs queue for the processors, one more would not start any sooner, and a commit for a
    /// few reports would only take time from them.
    fn let_input_gather(&mut self) {
        let guests = self.guests.metrics();
        let is_long = guests.global_queue_depth() > LONG_QUEUE * guests.num_workers();
        let workers_are_busy =
            std::mem::take(&mut self.worker_reports) > 0 && self.on_workers > LONG_QUEUE;
        if (is_long || workers_are_busy) && !self.has_neighbours() {
            std::thread::sleep(GATHERING);
        }
    }

    fn take(&mut self, input: Input, now: Timestamp) {
        let store_works = self.retry_at.is_none();
        match input {
            Input::Command(tenant, command) => {
                if let Some(seat) = self.seat_of(&tenant).filter(|_| store_works) {
                    seat.commands.push_back(command);
                }
            }
            Input::Control(work) => {
                let reply = store_works.then(|| work(self, now));
                self.replies.extend(reply);
            }
            Input::Ended(tenant, ended) => {
                match ended.venue {
                    Venue::Server => self.running -= 1,
                    Venue::Worker => {
                        self.on_workers -= 1;
                        self.worker_reports += 1;
                    }
                    Venue::Executor => {}
                }
                if let Some(seat) = self.seat_of(&tenant) {
                    seat.take_report(*ended);
                }
            }
            Input::Returned(loan) => self.take_back(*loan),
            Input::KeepOnly(count) => self.keep_only(count),
            Input::Evict(tenants, asker) => self.evictions.push((tenants, asker)),
            Input::Wake => {}
            Input::Enter(mode) => self.enter(mode, now),
            Input::AskMode(asker) => asker.send(self.mode()).unwrap_or_default(),
            Input::Drain(waiter) => {
                self.enter(Mode::ShuttingDown, now);
                self.drain_waiters.push(waiter);
            }
            Input::CutOff | Input::Exit => {
                self.enter(Mode::ShuttingDown, now);
                self.is_cut_off = true;
                for seat in self.seats.all() {
                    seat.resident.stop_runs(self.shared.local.sandbox(), Stop::CutOff, |_| true);
                }
            }
        }
    }

    fn seat_of(&mut self, tenant: &Arc<Resident>) -> Option<&mut Seat> {
        self.seats.wake(&tenant.name).filter(|seat| Arc::ptr_eq(&seat.resident, tenant))
    }

    fn has_neighbours(&self) -> bool {
        self.seats.len() > 1
    }

    fn serve(&mut self, now: Timestamp) {
        let (is_heard, has_neighbours) = (self.shared.listeners.is_heard(), self.has_neighbours());
        for seat in self.seats.awake.values_mut() {
            if let Some(tenancy) = &mut seat.tenancy {
                tenancy.engine.set_heard(is_heard);
                tenancy.engine.see_clock(now);
            }
            seat.resident.share.set_alone(!has_neighbours);
            seat.hand_in_reports(now);
            // A command that panics may leave half a change, but must not end every tenant's service.
            if seat.serve(now, has_neighbours, &mut self.replies).is_err() {
                return self.give_up_round();
            }
        }
    }

    /// Offers the free slots to the tenants, one at a time and in turn.
    fn claim(&mut self, now: Timestamp) {
        if !self.starts_runs() {
            return;
        }
        let has_neighbours = self.has_neighbours();
        let mut room = Room {
            slots: self.max_running - self.running,
            last_try: !self
                .seats
                .awake
                .values()
                .filter_map(|seat| seat.engine())
                .any(Engine::is_running_a_last_try),
        };
        let served = self.seats.awake.keys().take_while(|name| **name <= self.last_served).count();
        let mut takers: Vec<_> =
            self.seats.awake.values_mut().map(|seat| (seat.running, seat)).collect();
        takers.rotate_left(served);
        let mut steps = 0;
        while !takers.is_empty() && steps < MAX_STEPS_PER_ROUND {
            takers.retain_mut(|(held, seat)| {
                let offered =
                    if may_take_a_slot(*held, room.slots, has_neighbours) { room.slots } else { 0 };
                let mut own = Room { slots: offered, ..room };
                let took_a_turn = seat.is_ready()
                    && seat.may_start_runs()
                    && seat.claim(now, &mut own, &self.shared.pools);
                if took_a_turn {
                    let taken = offered - own.slots;
                    room = Room { slots: room.slots - taken, ..own };
                    (*held, steps) = (*held + taken, steps + 1);
                    self.last_served.clone_from(&seat.resident.name);
                }
                took_a_turn
            });
        }
    }

    fn lend(&mut self) {
        if !self.has_neighbours() {
            return;
        }
        let now = self.shared.clock.now();
        for work in self.seats.awake.values_mut().filter_map(|seat| seat.lend(now)) {
            let mailbox = self.shared.mailbox.clone();
            self.guests.spawn_blocking(move || mailbox.send(Input::Returned(Box::new(work()))));
        }
    }

    fn take_back(&mut self, Loan { tenant, tenancy, reply }: Loan) {
        let Some(seat) = self.seat_of(&tenant) else { return };
        seat.tenancy = Some(tenancy);
        match reply.filter(|_| self.retry_at.is_none()) {
            Some(reply) => self.replies.push(reply),
            None => self.give_up_round(),
        }
    }

    fn time_to_sleep(&self) -> Duration {
        let (now, mode, free) =
            (self.shared.clock.now(), self.mode(), self.max_running - self.running);
        let starts_runs = self.starts_runs();
        let idle_for = |seat: &Seat| {
            if seat.handover.is_tried() {
                return Some(handover::LOOK_INTERVAL);
            }
            let engine = seat.engine().filter(|_| self.retry_at.is_none())?;
            let has_room = |pool: Option<&Name>| match pool {
                _ if !starts_runs => false,
                None => may_take_a_slot(seat.running, free, self.has_neighbours()),
                Some(pool) => self.shared.pools.has_room(&seat.resident.name, pool),
            };
            let wait = match seat.commands.is_empty() {
                true => engine.next_wake_where(has_room)?.since(now),
                false => Duration::ZERO,
            };
            Some(wait.max(seat.rest_left().unwrap_or_default()))
        };
        let start = if let Mode::StartsAt(time) = mode { Some(time.since(now)) } else { None };
        let alarm = self.seats.next_alarm().map(|time| time.since(now));
        let awake = self.seats.awake.values().filter_map(|seat| idle_for(seat));
        let retry = self.retry_at.map(|time| time.saturating_duration_since(Instant::now()));
        let retry = retry.filter(|wait| !wait.is_zero());
        awake.chain(start).chain(alarm).chain(retry).fold(LONGEST_SLEEP, Duration::min)
    }
}

/// Among others, a tenant takes a slot only while more are free than it holds. So one alone gets
/// half, the next half of the rest, and sleepers leave room for a tenant that holds none.
pub(crate) fn may_take_a_slot(held: usize, free: usize, has_neighbours: bool) -> bool {
    free > if has_neighbours { held } else { 0 }
}
