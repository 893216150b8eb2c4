//! From a due trigger to a run.

use std::sync::Arc;

use tickcell_model::{
    Change, Event, EventKind, Firing, FiringId, Job, JobDataMap, Key, Misfire, Name, Outcome,
    Phase, Reason, Run, RunId, RunRequest, Skipped, Timestamp, Trigger, Why,
};

use crate::{
    Effect, Engine,
    agenda::{Turn, Work},
};

/// What the host has to offer. [`Engine::claim`] takes from it.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// On the server itself.
    pub slots: usize,
    /// Whether a firing may have its last try after repeated crashes.
    pub last_try: bool,
}

/// The pools that a tenant's jobs can name.
pub trait Pools {
    fn has_room(&self, pool: &Name) -> bool;

    /// The names of those that take runs.
    fn workers(&self, pool: &Name) -> Vec<Arc<str>>;

    /// A run is to start there.
    fn take(&mut self, pool: &Name);
}

impl Room {
    /// `None` is the server itself.
    pub fn is_in(&self, pool: Option<&Name>, pools: &dyn Pools) -> bool {
        pool.map_or(self.slots > 0, |pool| pools.has_room(pool))
    }
}

impl Engine {
    /// When [`claim`](Self::claim) will next have something to do, if nothing else happens, and if
    /// there is room.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.next_wake_where(|_| true)
    }

    /// The same, for the pools that have room. `None` is the server itself.
    pub fn next_wake_where(&self, has_room: impl Fn(Option<&Name>) -> bool) -> Option<Timestamp> {
        let due = self.state.agenda.first(has_room)?.at;
        match self.last_seen.and_then(|now| self.hold(now)) {
            Some(hold) => hold.until().map(|until| until.max(due)),
            None => Some(due),
        }
    }

    /// The pools for which something is due.
    pub fn awaited_pools(&self, now: Timestamp) -> Vec<Name> {
        let due = self
            .state
            .agenda
            .lanes()
            .filter(|(_, turns)| turns.first().is_some_and(|it| it.at <= now));
        due.filter_map(|(pool, _)| pool.cloned()).collect()
    }

    /// If so, [`next_wake`](Self::next_wake) does not tell when it has something to do.
    pub fn has_a_last_try_waiting(&self) -> bool {
        !self.state.waiting_last_tries.is_empty()
    }

    pub fn is_running_a_last_try(&self) -> bool {
        !self.state.running_last_tries.is_empty()
    }

    /// Takes one turn that is due, and starts at most one run. Returns whether there was one.
    pub fn claim(&mut self, now: Timestamp, room: &mut Room, pools: &mut dyn Pools) -> bool {
        if self.hold(now).is_some() {
            return false;
        }
        let has_room = |pool: Option<&Name>| room.is_in(pool, pools);
        let (firing, due) = if let Some(firing) = self.last_try(has_room).filter(|_| room.last_try)
        {
            room.last_try = false;
            (Some(firing.clone()), firing.since)
        } else {
            let Some(turn) = self.state.agenda.first(has_room).filter(|turn| turn.at <= now) else {
                return false;
            };
            match turn.clone() {
                Turn { at, work: Work::Firing(id), .. } => {
                    (Some(Firing::clone(&self.state.firings[&id])), at)
                }
                Turn { at, work: Work::Trigger(key), .. } => {
                    let firing = self.fire_trigger(&key, now);
                    // After a misfire, it is for a later time.
                    let due = firing.as_ref().map_or(at, |firing| at.max(firing.scheduled_at));
                    (firing, due)
                }
            }
        };
        self.count_a_turn(now);
        if let Some(firing) = firing {
            let job = self.state.jobs[&firing.job].job.clone();
            match job.settings.pool() {
                Some(pool) => pools.take(pool),
                None => room.slots -= 1,
            }
            self.start(job, firing, pools, due, now);
        }
        true
    }

    fn last_try(&self, has_room: impl Fn(Option<&Name>) -> bool) -> Option<&Firing> {
        let mut waiting = self.state.waiting_last_tries.iter().map(|id| &*self.state.firings[id]);
        waiting.find(|firing| {
            let entry = &self.state.jobs[&firing.job];
            entry.paused.is_none() && has_room(entry.job.settings.pool())
        })
    }

    /// Moves a due trigger on. Its misfire policy, or its job's overlap, may leave nothing to start.
    fn fire_trigger(&mut self, key: &Key, now: Timestamp) -> Option<Firing> {
        let mut entry = self.state.triggers[key].clone();
        let (trigger, due) = (entry.trigger.clone(), entry.due());
        let (schedule, spec) = (self.state.schedule(&trigger), &trigger.settings);

        let threshold = spec.misfire_threshold();
        if due.is_some_and(|due| now.since(due) > threshold.duration())
            && spec.misfire != Misfire::CatchUp
        {
            self.announce_trigger(EventKind::TriggerMisfired, &trigger);
            let skipped = entry.progress.misfire(&schedule, spec.misfire, now);
            self.record_skipped(
                &trigger,
                skipped,
                &Reason::Misfired
                    .because(format!("misfired: it could not start within {threshold}")),
                now,
            );
        }
        let (previous, progress) = (entry.progress.previous, &mut entry.progress);
        let time = progress.next.filter(|&next| next <= now).and_then(|_| progress.fire(&schedule));
        let next = progress.next;
        self.record(entry.into_change());
        let Some(time) = time else {
            self.settle(&trigger.job, Some(key), now);
            return None;
        };
        let firing = Firing { previous, next, ..self.firing_of(&trigger, time, now) };
        self.admit(firing, now)
    }

    pub(crate) fn firing_of(
        &mut self,
        trigger: &Trigger,
        scheduled_at: Timestamp,
        now: Timestamp,
    ) -> Firing {
        Firing {
            trigger: Some(trigger.key.clone()),
            priority: trigger.settings.priority(),
            scheduled_at,
            ..self.new_firing(&trigger.job, trigger.data.clone(), now)
        }
    }

    /// A manual firing, due now.
    pub(crate) fn new_firing(&mut self, job: &Key, overlay: JobDataMap, now: Timestamp) -> Firing {
        let module = self.state.module_of(&self.state.jobs[job].job);
        Firing { overlay, ..Firing::manual(self.new_firing_id(now), job.clone(), module, now) }
    }

    pub(crate) fn new_firing_id(&mut self, now: Timestamp) -> FiringId {
        let from_clock = u64::try_from(now.micros()).unwrap_or(0);
        self.tally.last_firing = FiringId(from_clock.max(self.tally.last_firing.0 + 1));
        self.tally.last_firing
    }

    pub(crate) fn new_run_id(&mut self, now: Timestamp) -> RunId {
        let latest = Timestamp::from_micros(self.tally.last_firing.0.cast_signed());
        self.tally.disorder = self.tally.disorder.max(latest.since(now));
        self.tally.last_run.0 += 1;
        self.tally.last_run
    }

    fn start(
        &mut self,
        job: Job,
        mut firing: Firing,
        pools: &dyn Pools,
        due: Timestamp,
        now: Timestamp,
    ) {
        let (id, is_first) = (self.new_run_id(now), firing.phase == Phase::Queued);
        // The job may have been moved from a handler to a module since, or back.
        if firing.module.is_some() != job.settings.module.is_some() {
            firing.module = self.state.module_of(&job);
        }
        if is_first {
            firing = self.split(firing, &job.settings, pools, due, now);
        }
        let phase = Phase::Running { run: id, interrupted: false };
        let firing =
            Arc::new(Firing { phase, since: now, checkpointed: None, placement: None, ..firing });
        self.record(Change::Firing(firing.clone()));
        if is_first {
            self.announce(|at| {
                Event::of_run(EventKind::TriggerFired, Arc::new(Run::of(&firing, id)), at)
            });
        }
        let request = self.request(id, firing, due);
        self.output.effects.push(Effect::Start(request));
    }

    pub(crate) fn request(&self, id: RunId, firing: Arc<Firing>, due: Timestamp) -> RunRequest {
        let entry = &self.state.jobs[&firing.job];
        let secrets =
            entry.job.settings.secrets.iter().filter_map(|name| self.state.secrets.get(name));
        RunRequest {
            id,
            job: entry.job.clone(),
            data: entry.data.clone(),
            context: self.state.context.clone(),
            tenant: self.state.account.tenant.clone(),
            secrets: secrets.cloned().collect(),
            firing,
            due,
        }
    }

    pub(crate) fn record_skipped(
        &mut self,
        trigger: &Trigger,
        skipped: Option<Skipped>,
        reason: &Why,
        now: Timestamp,
    ) {
        if let Some(skipped) = skipped {
            let firing = self.firing_of(trigger, skipped.first, now);
            let run = self.skipped_run(&firing, reason, now);
            self.record_run(Run { skipped: Some(skipped), ..run }, now);
        }
    }

    pub(crate) fn skipped_run(&mut self, firing: &Firing, reason: &Why, now: Timestamp) -> Run {
        let time = firing.scheduled_at;
        Run {
            skipped: Some(Skipped { first: time, last: time, count: 1 }),
            skipped_for: Some(reason.reason),
            ..self.unreported_run(firing, Outcome::Skipped, &reason.answer, now)
        }
    }
}
