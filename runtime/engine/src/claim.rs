//! From a due trigger to a run.

use std::sync::Arc;

use tickcell_model::{
    Change, Firing, FiringId, JobDataMap, Key, Outcome, Phase, Run, RunId, RunRequest, RunState,
    Skipped, Timestamp, Trigger,
};

use crate::{Effect, Engine, agenda::Work};

/// What the host has to offer. [`Engine::claim`] takes from it.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub slots: usize,
    /// Whether a firing may have its last try after repeated crashes.
    pub last_try: bool,
}

impl Engine {
    /// When [`claim`](Self::claim) will next have something to do, if nothing else happens.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.state.agenda.first().map(|turn| turn.at)
    }

    pub fn is_running_a_last_try(&self) -> bool {
        !self.state.running_last_tries.is_empty()
    }

    /// Takes one turn that is due, and starts at most one run. Returns whether there was one.
    pub fn claim(&mut self, now: Timestamp, room: &mut Room) -> bool {
        if room.slots == 0 {
            return false;
        }
        let firing = if let Some(firing) = self.last_try().filter(|_| room.last_try) {
            room.last_try = false;
            Some(firing.clone())
        } else {
            let Some(turn) = self.state.agenda.first().filter(|turn| turn.at <= now) else {
                return false;
            };
            match turn.work.clone() {
                Work::Firing(id) => Some(Firing::clone(&self.state.firings[&id])),
                Work::Trigger(key) => self.fire_trigger(&key, now),
            }
        };
        if let Some(firing) = firing {
            room.slots -= 1;
            self.start(firing, now);
        }
        true
    }

    fn last_try(&self) -> Option<&Firing> {
        let mut waiting = self.state.waiting_last_tries.iter().map(|id| &*self.state.firings[id]);
        waiting.find(|firing| !self.state.jobs[&firing.job].state.paused)
    }

    /// Moves a due trigger on. Its misfire policy may leave nothing to fire.
    fn fire_trigger(&mut self, key: &Key, now: Timestamp) -> Option<Firing> {
        let mut entry = self.state.triggers[key].clone();
        let trigger = entry.trigger.clone();
        let (schedule, spec, progress) = (&trigger.schedule, &trigger.spec, &mut entry.progress);

        let threshold = spec.misfire_threshold();
        if let Some(skipped) = progress.misfire(schedule, spec.misfire, threshold.duration(), now) {
            let reason = format!("misfired: it could not start within {threshold}");
            self.record_skipped(&trigger, skipped, reason, now);
        }
        let previous = progress.previous;
        let is_due = progress.next.is_some_and(|next| next <= now);
        let firing = is_due.then(|| progress.fire(schedule)).flatten().map(|scheduled_at| Firing {
            trigger: Some(key.clone()),
            priority: spec.priority(),
            scheduled_at,
            previous,
            next: progress.next,
            ..self.new_firing(&trigger.job, spec.data.clone(), now)
        });
        self.record(entry.into_change());
        firing
    }

    /// A manual firing, due now.
    pub(crate) fn new_firing(&mut self, job: &Key, overlay: JobDataMap, now: Timestamp) -> Firing {
        let from_clock = u64::try_from(now.micros()).unwrap_or(0);
        self.tally.last_firing = FiringId(from_clock.max(self.tally.last_firing.0 + 1));
        let module = self.state.resolve(&self.state.jobs[job].job.spec.module);
        let module = module.expect("a job is only stored with its module");
        Firing { overlay, ..Firing::manual(self.tally.last_firing, job.clone(), module, now) }
    }

    pub(crate) fn new_run_id(&mut self) -> RunId {
        self.tally.last_run.0 += 1;
        self.tally.last_run
    }

    fn start(&mut self, firing: Firing, now: Timestamp) {
        let id = self.new_run_id();
        let phase = Phase::Running { run: id, interrupted: false };
        let firing = Arc::new(Firing { phase, since: now, ..firing });
        self.record(Change::Firing(firing.clone()));
        let entry = &self.state.jobs[&firing.job];
        let request = RunRequest { id, job: entry.job.clone(), data: entry.data.clone(), firing };
        self.output.effects.push(Effect::Start(request));
    }

    pub(crate) fn record_skipped(
        &mut self,
        trigger: &Trigger,
        skipped: Skipped,
        reason: String,
        now: Timestamp,
    ) {
        let firing = self.new_firing(&trigger.job, JobDataMap::default(), now);
        let run = Run {
            trigger: Some(trigger.key.clone()),
            state: RunState::Ended(Outcome::Skipped),
            error: Some(reason),
            skipped: Some(skipped),
            scheduled_at: skipped.first,
            finished_at: Some(now),
            ..Run::of(&firing, self.new_run_id())
        };
        self.record_run(run);
    }
}
