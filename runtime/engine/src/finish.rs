//! From a run's report to its outcome.

use std::sync::Arc;

use tickcell_model::{
    Change, DataChanges, DataError, DataWrite, Event, EventKind, Firing, Outcome, Phase, Placement,
    Refusal, Run, RunId, RunReport, RunState, Timestamp,
};

use crate::{Effect, Engine, recover::Cause};

impl Engine {
    /// Ends a run. A report for one that is no longer live changes no outcome and no job data.
    pub fn finish(&mut self, id: RunId, report: &RunReport, now: Timestamp) {
        let ended = match self.state.running.get(&id).cloned() {
            Some(firing) => {
                let before = self.output.changes.len();
                self.end_run(&firing, id, report, now);
                self.output.changes[before..].iter().find_map(|change| match change {
                    Change::Run(run) if run.id == id => Some(run.clone()),
                    _ => None,
                })
            }
            None => self.abandoned.remove(&id),
        };
        let Some(run) = ended else { return };
        self.bill(report, now);
        if let Some(lateness) = report.lateness {
            self.count_activity(now, |activity| activity.add_lateness(lateness));
        }
        if let Some(log) = &report.log {
            self.record(Change::Log(run, log.clone()));
        }
    }

    fn end_run(&mut self, firing: &Firing, run: RunId, report: &RunReport, now: Timestamp) {
        let time = report.started_at.unwrap_or(report.finished_at);
        let delay = time.max(firing.since).since(time.min(firing.since));
        self.tally.disorder = self.tally.disorder.max(delay);
        let mut run = Run {
            state: RunState::Ended(report.outcome),
            error: report.error.clone(),
            result: report.result.clone(),
            fuel: report.fuel,
            peak_memory: report.peak_memory,
            limits: report.limits,
            progress: report.progress.clone(),
            started_at: report.started_at,
            finished_at: Some(report.finished_at),
            worker: report.worker.as_deref().map(Into::into),
            ..Run::of(firing, run)
        };
        match report.outcome {
            Outcome::Lost if report.has_crashed => {
                return self.lose(firing, run, Cause::Crash, now);
            }
            Outcome::Lost => return self.lose(firing, run, Cause::CutOff, now),
            Outcome::Succeeded => match self.write_data(firing, &report.writes) {
                Ok(changes) => run.changes = changes,
                Err(error) => {
                    run.state = RunState::Ended(Outcome::Failed);
                    run.error = Some(error.to_string());
                }
            },
            _ => {}
        }
        self.retry_or_end(firing, run, report.instruction, now);
    }

    /// Stores a live run's writes ahead of its outcome.
    pub fn checkpoint(&mut self, run: RunId, writes: &[DataWrite]) -> Result<(), Refusal> {
        let firing = self.live(run)?.clone();
        let checkpointed = self.write_data(&firing, writes)?;
        // It is getting somewhere, so earlier crashes are no longer held against it.
        let changed = Firing { crashes: 0, checkpointed, ..Firing::clone(&firing) };
        if changed != *firing {
            self.record(Change::Firing(Arc::new(changed)));
        }
        Ok(())
    }

    /// Notes where a live run is about to be sent.
    pub fn place(&mut self, run: RunId, placement: Arc<Placement>) -> Result<(), Refusal> {
        let placed = Firing { placement: Some(placement), ..Firing::clone(self.live(run)?) };
        self.record(Change::Firing(Arc::new(placed)));
        Ok(())
    }

    /// The firing of a run that is live.
    pub fn live(&self, run: RunId) -> Result<&Arc<Firing>, Refusal> {
        self.state.running.get(&run).ok_or_else(|| {
            if (RunId(1)..=self.tally.last_run).contains(&run) {
                Refusal::Conflict(format!("run {run} has already ended"))
            } else {
                Refusal::no_run(run)
            }
        })
    }

    /// Returns all that the firing's run has changed.
    fn write_data(
        &mut self,
        Firing { job, checkpointed, .. }: &Firing,
        writes: &[DataWrite],
    ) -> Result<Option<DataChanges>, DataError> {
        let entry = &self.state.jobs[job];
        if !entry.job.settings.persist_data || writes.is_empty() {
            return Ok(checkpointed.clone());
        }
        self.record(Change::JobData(job.clone(), entry.data.with_writes(writes)?));
        Ok(Some(DataChanges::after(checkpointed.as_ref(), writes)))
    }

    /// Ends a firing that has run, which may set off others.
    pub(crate) fn end_firing(&mut self, firing: &Firing, last_run: Run, now: Timestamp) {
        let Some(run) = self.drop_firing(firing, last_run, now) else { return };
        self.judge(&run, now);
        self.fire_followers(&run, now);
        self.settle(&firing.job, firing.trigger.as_ref(), now);
    }

    /// Ends a firing, and nothing follows from it. Returns `None` for any shard but the last.
    pub(crate) fn drop_firing(
        &mut self,
        firing: &Firing,
        last_run: Run,
        now: Timestamp,
    ) -> Option<Arc<Run>> {
        let mut run = self.record_run(last_run, now);
        match firing.shard {
            Some(_) => run = self.end_shard(firing, run)?,
            None => self.record(Change::FiringEnded(firing.id)),
        }
        if firing.phase != Phase::Queued {
            self.announce(|at| Event::of_run(EventKind::TriggerCompleted, run.clone(), at));
        }
        let trigger = self.state.own_trigger(&firing.job, firing.trigger.as_ref());
        if let Some(mut entry) =
            trigger.filter(|entry| entry.trigger.settings.fixed_delay.is_some()).cloned()
        {
            entry.progress.begin_delay(&self.state.schedule(&entry.trigger), now);
            self.record(entry.into_change());
        }
        self.output.effects.push(Effect::Ended(run.clone()));
        Some(run)
    }

    /// The record of a run that will never report, or of a firing that will never have one.
    pub(crate) fn unreported_run(
        &mut self,
        firing: &Firing,
        outcome: Outcome,
        why: &str,
        now: Timestamp,
    ) -> Run {
        Run {
            state: RunState::Ended(outcome),
            error: Some(why.into()),
            started_at: firing.run().map(|_| firing.since),
            finished_at: Some(now),
            ..Run::of(firing, firing.run().unwrap_or_else(|| self.new_run_id(now)))
        }
    }

    /// Adds an ended run to the history and to the lifetime counts.
    pub(crate) fn record_run(&mut self, run: Run, now: Timestamp) -> Arc<Run> {
        if let RunState::Ended(outcome) = run.state {
            let count = run.skipped.map_or(1, |skipped| skipped.count);
            let mut state = self.state.jobs[&run.job].state();
            state.runs.add(outcome, count);
            self.tally.runs.add(outcome, count);
            self.count_activity(now, |activity| activity.runs.add(outcome, count));
            self.record(Change::JobState(run.job.clone(), state));
        }
        let run = Arc::new(run);
        self.record(Change::Run(run.clone()));
        run
    }
}
