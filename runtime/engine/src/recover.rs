//! Going on after a crash, a shutdown, a failed commit, or a clock that stepped back.

use std::{sync::Arc, time::Duration};

use tickcell_model::{Change, Firing, Outcome, Phase, Run, RunId, RunState, Stop, Timestamp};

use crate::{Effect, Engine, agenda::Agenda};

/// A firing that is cut off by this many crashes in a row may well be their cause.
const MAX_CRASHES: u8 = 3;
/// A smaller step back only delays the next times by as much.
const CLOCK_STEP: Duration = Duration::from_secs(1);

/// What became of a run that the store has as running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is still going, or its report is yet to be handed in.
    Alive,
    /// Its commit was thought to have failed, so it never started.
    NeverStarted,
    /// The process died.
    Crashed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Crash,
    /// Nothing that the run could be to blame for.
    CutOff,
}

pub(crate) fn is_on_last_try(firing: &Firing) -> bool {
    firing.crashes == MAX_CRASHES - 1
}

impl Engine {
    /// Settles what the replayed changes left open.
    pub fn recover(&mut self, now: Timestamp, fate: impl Fn(RunId) -> Fate) {
        self.state.agenda = Agenda::of(self.state.jobs.values());
        self.last_seen = Some(now);
        for id in Vec::from_iter(self.state.running.keys().copied()) {
            // Only now, since the end of an earlier one may have set off a firing that replaces it.
            let firing = self.state.running[&id].clone();
            let (cause, error) = match fate(id) {
                Fate::Alive => {
                    // The commit that was thought to have failed may have held its interrupt.
                    let stop = firing.is_interrupted().then_some(Effect::Stop(id, Stop::Interrupt));
                    self.output.effects.extend(stop);
                    continue;
                }
                Fate::Crashed
                    if firing.placement.is_some()
                        || self.state.jobs[&firing.job].job.settings.run_on.is_some() =>
                {
                    let adopt = Effect::Adopt(self.request(id, firing.clone(), firing.since));
                    let stop = firing.is_interrupted().then_some(Effect::Stop(id, Stop::Interrupt));
                    self.output.effects.extend([adopt].into_iter().chain(stop));
                    continue;
                }
                Fate::NeverStarted => (Cause::CutOff, "the store failed as this run was to start"),
                Fate::Crashed => (Cause::Crash, "the server stopped abruptly during this run"),
            };
            let run = self.unreported_run(&firing, Outcome::Lost, error, now);
            self.lose(&firing, run, cause, now);
        }
        self.rewind(now);
        // Even with nothing to settle there is a commit, which shows that the store takes one.
        self.record(Change::Tally(self.tally));
    }

    /// Call this at least once a second, so that a clock that steps back is noticed.
    pub fn see_clock(&mut self, now: Timestamp) {
        if self.last_seen.replace(now).is_some_and(|last| last.since(now) > CLOCK_STEP) {
            self.rewind(now);
        }
        self.find_overdue(now);
    }

    pub(crate) fn lose(&mut self, firing: &Firing, mut run: Run, cause: Cause, now: Timestamp) {
        let crashes = firing.crashes + u8::from(cause == Cause::Crash);
        let why_not_again = if firing.is_interrupted() {
            run.state = RunState::Ended(Outcome::Interrupted);
            "it had been interrupted".into()
        } else if !self.state.jobs[&firing.job].job.settings.recover {
            "the job has recover = false".into()
        } else if crashes == MAX_CRASHES {
            format!("that has happened {MAX_CRASHES} times in a row")
        } else {
            self.record_run(run, now);
            let phase = Phase::Resuming(Duration::ZERO);
            // It keeps its place in the order, which its scheduled time gave it.
            let since = firing.scheduled_at.min(now);
            let again = Firing { phase, since, crashes, recovering: true, ..firing.clone() };
            return self.record(Change::Firing(Arc::new(again)));
        };
        let error = run.error.take().unwrap_or_default();
        run.error =
            Some(format!("{error}; the firing will not run again, because {why_not_again}"));
        self.end_firing(firing, run, now);
    }

    fn rewind(&mut self, now: Timestamp) {
        let ahead = self.state.triggers.values().filter(|entry| entry.progress.may_be_ahead(now));
        let triggers = ahead.filter_map(|entry| {
            let mut entry = entry.clone();
            entry
                .progress
                .rewind(&self.state.schedule(&entry.trigger), now)
                .then(|| entry.into_change())
        });
        let firings = self.state.firings.values().filter(|firing| firing.since > now);
        let firings = firings
            .map(|firing| Change::Firing(Arc::new(Firing { since: now, ..Firing::clone(firing) })));
        for change in triggers.chain(firings).collect::<Vec<_>>() {
            self.record(change);
        }
        let watched =
            self.state.health.by_job.iter().filter(|(_, it)| it.watched_since > Some(now));
        for job in watched.map(|(job, _)| job.clone()).collect::<Vec<_>>() {
            self.watch(&job, now);
        }
    }
}
