//! Each run ends in one outcome, which decides about its job's data and about running again.

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use serde_json::json;
use tickcell_engine::Fate;
use tickcell_model::{
    DataWrite, Instruction, JobSpec, Key, Outcome, Run, RunId, RunReport, RunRequest, Timestamp,
};

use super::{Job, Model};
use crate::server::Input;

const MAX_CRASHES: u8 = 3;
/// For a job that asks to be retried, and has no `retry`.
const ASKED_ATTEMPTS: u32 = 10;
const AT_ONCE: RangeInclusive<Duration> = Duration::ZERO..=Duration::ZERO;

/// A firing that is not split, or one shard.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub(super) state: State,
    pub(super) attempt: u32,
    pub(super) has_run: bool,
    pub(super) is_interrupted: bool,
    is_recovering: bool,
    crashes: u8,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    Waiting { since: Timestamp, wait: RangeInclusive<Duration> },
    Running(RunId),
    Ended(Outcome),
}

impl Part {
    pub(super) fn new(attempt: u32, since: Timestamp, jitter: Duration) -> Self {
        let state = State::Waiting { since, wait: Duration::ZERO..=jitter };
        let (has_run, is_interrupted, is_recovering, crashes) = Default::default();
        Self { state, attempt, has_run, is_interrupted, is_recovering, crashes }
    }

    pub(super) fn is_on_last_try(&self) -> bool {
        self.crashes == MAX_CRASHES - 1
    }

    pub(super) fn run(&self) -> Option<RunId> {
        if let State::Running(run) = self.state { Some(run) } else { None }
    }

    /// How long it waits to run again, if it does.
    fn after_loss(&mut self, job: &JobSpec, is_crash: bool) -> Option<RangeInclusive<Duration>> {
        (self.is_recovering, self.crashes) = (true, self.crashes + u8::from(is_crash));
        (job.recover && self.crashes < MAX_CRASHES).then_some(AT_ONCE)
    }

    fn after_fault(
        &mut self,
        job: &JobSpec,
        asked: Option<Instruction>,
    ) -> Option<RangeInclusive<Duration>> {
        (self.is_recovering, self.crashes) = (false, 0);
        let wait = match asked {
            Some(Instruction::RefireNow) => return Some(AT_ONCE),
            Some(Instruction::RetryAfter(wait)) => wait..=wait,
            Some(_) => return None,
            None => {
                let (first, most) =
                    (job.retry?.backoff.duration(), job.retry?.max_backoff.duration());
                let doubled = most.min(first * 2u32.pow(self.attempt.min(10) - 1));
                first.max(doubled * 3 / 4)..=most.min(doubled * 5 / 4)
            }
        };
        self.attempt += 1;
        (self.attempt <= job.retry.map_or(ASKED_ATTEMPTS, |retry| retry.attempts)).then_some(wait)
    }
}

impl Job {
    pub(super) fn conflicts_with(&self, writes: &[DataWrite]) -> bool {
        let present =
            |key: &str| if key == "count" { json!(self.successes) } else { self.cursor.clone() };
        self.spec.persist_data && writes.iter().any(|write| write.seen != present(&write.key))
    }

    fn move_cursor(&mut self, writes: &[DataWrite]) {
        let write = writes.iter().find(|write| write.key == "cursor" && self.spec.persist_data);
        self.cursor = write.map_or(&self.cursor, |write| &write.value).clone();
    }

    fn take_report(&mut self, report: &RunReport) -> Outcome {
        match report.outcome {
            Outcome::Succeeded if self.conflicts_with(&report.writes) => return Outcome::Failed,
            Outcome::Succeeded => {
                self.move_cursor(&report.writes);
                self.successes += u64::from(self.spec.persist_data);
            }
            _ => {}
        }
        report.outcome
    }
}

impl Model {
    /// With their jobs.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&Key, &Part)> {
        self.firings.values().flat_map(|firing| firing.parts.values().map(|it| (&firing.job, it)))
    }

    fn live_parts(&mut self) -> impl Iterator<Item = (RunId, &mut Part)> {
        let parts = self.firings.values_mut().flat_map(|firing| firing.parts.values_mut());
        parts.filter_map(|part| Some((part.run()?, part)))
    }

    /// `None` unless it is live.
    pub(super) fn job_of(&self, run: RunId) -> Option<&Key> {
        self.parts().find(|(_, part)| part.run() == Some(run)).map(|(job, _)| job)
    }

    pub(super) fn start(&mut self, RunRequest { id, firing: given, data, .. }: &RunRequest) {
        assert!(!self.is_suspended);
        assert!(self.job_of(*id).is_none() && !self.history.contains_key(id), "{id} is used twice");
        let (job, has_room) = (&self.jobs[&given.job], self.has_room(&given.job));
        job.assert_has(data);
        let has_last_try = self.parts().any(|(_, it)| it.run().is_some() && it.is_on_last_try());
        let firing = self.firings.get_mut(&given.whole()).unwrap();
        assert_eq!((firing.scheduled_at, &firing.module), (given.scheduled_at, &given.module));
        if !firing.has_begun {
            assert!(has_room, "{id} overlaps");
            firing.split(job.spec.shards, self.now);
        }
        assert_eq!(firing.parts.len(), given.part().count as usize);

        let part = firing.parts.get_mut(&given.part().index).unwrap();
        let State::Waiting { since, wait } = &part.state else { panic!("{id} repeats {part:?}") };
        assert!(*wait.start() <= self.now.since(*since), "{id} cuts its wait short");
        assert!(!part.has_run || job.paused_since.is_none(), "a pause does not hold {id}");
        assert!(!(part.is_on_last_try() && has_last_try), "two last tries run at once");
        assert_eq!((part.attempt, part.is_recovering), (given.attempt, given.recovering));
        (part.state, part.has_run) = (State::Running(*id), true);
    }

    pub(super) fn checkpoint(&mut self, run: RunId, writes: &[DataWrite]) {
        let job = self.job_of(run).expect("a run that has ended makes a checkpoint").clone();
        let job = self.jobs.get_mut(&job).unwrap();
        assert!(!job.conflicts_with(writes), "an update is lost");
        job.move_cursor(writes);
        self.live_parts().filter(|(id, _)| *id == run).for_each(|(_, part)| part.crashes = 0);
    }

    pub(super) fn interrupt_runs(&mut self, which: impl Fn(RunId) -> bool) {
        self.live_parts().for_each(|(run, part)| part.is_interrupted |= which(run));
    }

    pub(super) fn recover(&mut self, alive: &[RunId], others: Fate) {
        let live = self.parts().filter_map(|(job, part)| Some((part.run()?, job.clone())));
        for (run, job) in Vec::from_iter(live.filter(|(run, _)| !alive.contains(run))) {
            if others == Fate::Crashed && self.jobs[&job].spec.run_on.is_some() {
                self.due.adopted_runs.insert(run);
            } else {
                self.due.lost_runs.insert(run, others == Fate::Crashed);
            }
        }
    }

    pub(super) fn take_record(&mut self, run: &Arc<Run>, input: &Input) {
        assert_eq!(self.history.insert(run.id, run.clone()), None, "it has two outcomes");
        let (outcome, times) = (run.state.outcome().unwrap(), run.skipped.map_or(1, |it| it.count));
        self.jobs.get_mut(&run.job).unwrap().runs.add(outcome, times);
        match (outcome, input) {
            (Outcome::Skipped, _) => self.take_skip(run, input),
            (_, Input::Report(id, report)) if *id == run.id => self.end_run(run, Some(report)),
            _ => self.end_run(run, None),
        }
    }

    fn end_run(&mut self, run: &Run, report: Option<&RunReport>) {
        let job = self.jobs.get_mut(&run.job).unwrap();
        let firing = self.firings.get_mut(&run.firing).unwrap();
        let part = firing.parts.get_mut(&run.shard.map_or(0, |shard| shard.index)).unwrap();
        let (outcome, is_crash) = match (report, self.due.lost_runs.remove(&run.id)) {
            (Some(report), _) => {
                assert_eq!(part.run(), Some(run.id));
                (job.take_report(report), report.has_crashed)
            }
            (None, Some(is_crash)) => (Outcome::Lost, is_crash),
            (None, None) => {
                let is_deleted = self.due.deleted_jobs.contains(&run.job);
                assert!(part.is_interrupted && (is_deleted || part.run().is_none()), "{run:?}");
                (Outcome::Interrupted, false)
            }
        };
        let asked = report.and_then(|report| report.instruction);
        let (outcome, wait) = match outcome {
            Outcome::Lost if part.is_interrupted => (Outcome::Interrupted, None),
            _ if part.is_interrupted => (outcome, None),
            Outcome::Lost => (outcome, part.after_loss(&job.spec, is_crash)),
            _ if outcome.is_fault() => (outcome, part.after_fault(&job.spec, asked)),
            _ => (outcome, None),
        };
        assert_eq!(run.state.outcome(), Some(outcome), "of run {}", run.id);
        part.state =
            wait.map_or(State::Ended(outcome), |wait| State::Waiting { since: self.now, wait });

        let own = self.triggers.values_mut().filter(|trigger| trigger.declared.job == run.job);
        let unscheduled = own.filter(|trigger| match asked {
            Some(Instruction::UnscheduleTrigger) => {
                run.trigger.as_ref() == Some(&trigger.declared.key)
            }
            _ => asked == Some(Instruction::UnscheduleAll),
        });
        unscheduled.for_each(|trigger| trigger.times.stop());
        if let Some(outcome) = firing.outcome() {
            self.end_firing(run.firing, outcome);
        }
    }

    pub(super) fn assert_runs_have_ended(&self, input: &Input) {
        if let Input::Report(run, _) = input {
            assert_eq!(self.job_of(*run), None, "the report of {run} is ignored");
        }
        for (job, part) in self.parts() {
            let is_waiting = matches!(part.state, State::Waiting { .. });
            assert!(!(is_waiting && part.is_interrupted), "{job} ignores an interrupt");
        }
    }
}
