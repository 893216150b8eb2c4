//! Letting a tenant go to another node, at a moment when it has no run and no request.
//!
//! To bring that about, its door is closed, and once those inside are out it starts no run. If the
//! moment does not come soon, it is served as before, so a long run holds up none of its other jobs.

use std::time::{Duration, Instant};

use tickcell_model::{Event, EventKind, Name, RunId, Stop};

use super::{Driver, Mode, Seat};
use crate::cluster::Departure;

/// A try fails when no run has ended for this long. Each failure doubles that, for tenants whose
/// runs always overlap.
const FIRST_PATIENCE: Duration = Duration::from_millis(250);
/// Its requests wait meanwhile, and must not give up.
const LONGEST_TRY: Duration = Duration::from_secs(8);
/// Between tries in a shutdown.
const SHORT_REST: Duration = Duration::from_millis(100);
/// For the sake of balance, a tenant rests this many times as long as its last try took.
const REST_FACTOR: u32 = 8;
/// Whoever has just created a tenant is still using it here.
const SHORTEST_STAY: Duration = Duration::from_secs(1);
/// Nothing tells the driver when a request ends.
pub(super) const LOOK_INTERVAL: Duration = Duration::from_millis(2);

pub(super) struct Handover {
    seated_at: Instant,
    /// While it is being tried: when that began, and when it last came nearer.
    attempt: Option<[Instant; 2]>,
    patience: Duration,
    /// When the last try ended, and how long it had taken.
    last_failure: Option<(Instant, Duration)>,
    /// The newest run that outlasted the last try, and how many of those are left.
    obstacles: (RunId, usize),
}

impl Handover {
    pub(super) fn new() -> Self {
        let (attempt, last_failure, obstacles) = (None, None, (RunId(0), 0));
        Self {
            seated_at: Instant::now(),
            attempt,
            patience: FIRST_PATIENCE,
            last_failure,
            obstacles,
        }
    }

    pub(super) fn is_tried(&self) -> bool {
        self.attempt.is_some()
    }

    pub(super) fn see_end_of(&mut self, run: RunId) {
        let (newest, left) = &mut self.obstacles;
        *left = left.saturating_sub(usize::from(run <= *newest));
        self.attempt.iter_mut().for_each(|[_, nearer]| *nearer = Instant::now());
    }
}

impl Seat {
    /// A request that is inside may be waiting for a run.
    pub(super) fn may_start_runs(&self) -> bool {
        !self.handover.is_tried() || self.resident.door.visits() > 0
    }

    /// An executor's run is not among them, as the next node adopts it.
    fn own_runs(&self) -> usize {
        self.running + self.on_workers
    }

    fn is_quiet(&self) -> bool {
        self.own_runs() == 0
            && self.tenancy.is_some()
            && self.commands.is_empty()
            && self.reports.is_empty()
            && self.resident.door.visits() == 0
    }

    /// `rest` is given how long the last try took.
    fn may_try(&self, rest: fn(Duration) -> Duration) -> bool {
        let Handover { last_failure, obstacles: (_, left), .. } = self.handover;
        let has_rested = last_failure.is_none_or(|(at, length)| at.elapsed() > rest(length));
        !self.handover.is_tried() && (self.is_quiet() || left == 0 && has_rested)
    }

    fn begin_try(&mut self) {
        self.resident.door.set_open(false);
        self.handover.attempt = Some([Instant::now(); 2]);
    }

    fn end_try_if_stuck(&mut self) {
        let (own_runs, handover) = (self.own_runs(), &mut self.handover);
        let is_stuck = |[began, nearer]: &mut [Instant; 2]| {
            nearer.elapsed() > handover.patience || began.elapsed() > LONGEST_TRY
        };
        if let Some([began, _]) = handover.attempt.take_if(is_stuck) {
            self.resident.door.set_open(true);
            let newest = self.resident.live.lock().keys().max().copied().unwrap_or(RunId(0));
            handover.obstacles = (newest, own_runs);
            handover.last_failure = Some((Instant::now(), began.elapsed()));
            handover.patience = LONGEST_TRY.min(2 * handover.patience);
        }
    }
}

impl Driver {
    /// Whether it is shutting down, and other nodes go on.
    pub(super) fn is_handing_over(&self) -> bool {
        self.mode() == Mode::ShuttingDown
            && !self.is_cut_off
            && self.shared.cluster.as_ref().is_some_and(|cluster| cluster.has_heir())
    }

    /// Tries to hand over the others, and first those that are the least trouble to move.
    pub(super) fn keep_only(&mut self, count: usize) {
        self.seats.wake_all();
        let mut staying: Vec<_> = self.seats.awake.values_mut().collect();
        staying.retain(|seat| !seat.handover.is_tried());
        let surplus = staying.len().saturating_sub(count);
        staying.retain(|it| {
            it.may_try(|length| length * REST_FACTOR)
                && it.handover.seated_at.elapsed() > SHORTEST_STAY
        });
        staying.sort_by_cached_key(|seat| (!seat.is_quiet(), seat.resident.status().triggers));
        staying.into_iter().take(surplus).for_each(|seat| seat.begin_try());
    }

    /// Call this before runs are claimed.
    pub(super) fn steer_handovers(&mut self) {
        if self.shared.cluster.is_none() {
            return;
        }
        let all_go = self.is_handing_over();
        if all_go {
            self.seats.wake_all();
        }
        for seat in self.seats.awake.values_mut() {
            seat.end_try_if_stuck();
            if all_go && seat.may_try(|_| SHORT_REST) {
                seat.begin_try();
            }
        }
    }

    /// Call this at the end of a round, when no reply waits for a commit.
    pub(super) fn finish_handovers(&mut self) {
        for (tenants, asker) in std::mem::take(&mut self.evictions) {
            tenants.iter().for_each(|tenant| self.unseat(tenant));
            asker.send(()).ok();
        }
        let shared = self.shared.clone();
        let Some(cluster) = shared.cluster.as_ref().filter(|_| self.retry_at.is_none()) else {
            return;
        };
        let ready = self.seats.awake.values().filter(|it| it.handover.is_tried() && it.is_quiet());
        for tenant in Vec::from_iter(ready.map(|seat| seat.resident.name.clone())) {
            self.unseat(&tenant);
            cluster.note_departure(tenant, Departure::HandedOver);
        }
    }

    fn unseat(&mut self, tenant: &Name) {
        self.seats.wake(tenant);
        self.seats.awake.remove(tenant);
        self.departed.retain(|departed| departed != tenant);
        let shared = &self.shared;
        let removed = shared.residents.write().remove(tenant);
        let Some(resident) = &removed else { return };
        resident.door.leave();
        resident.stop_runs(shared.local.sandbox(), Stop::CutOff, |_| true);
        shared.pools.follow(shared, resident, &resident.shared_pools(), &self.guests);

        let message = Some("the tenant moves to another node; follow it again".into());
        let event = Event::new(EventKind::EventsMissed, shared.clock.now());
        shared.listeners.close_those_of(tenant, Some(Event { message, ..event }));
    }
}
