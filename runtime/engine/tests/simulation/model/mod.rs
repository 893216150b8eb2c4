//! What the guarantees say, in plain maps and lists, with none of the engine's logic.
//!
//! It follows each call whose changes are stored. It asserts that what the engine has done was
//! called for, and that nothing which was called for is left undone.

mod agreement;
mod commands;
mod firings;
mod rest;
mod runs;
mod timetable;
mod triggers;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use firings::Firing;
use tickcell_engine::Effect;
use tickcell_model::{
    Change, FiringId, JobSpec, Key, Phase, Run, RunCounts, RunId, Timestamp, Value,
};
use triggers::LiveTrigger;

use crate::{
    manifest::Break,
    server::{Call, Input},
    trigger::{Schedule, Trigger},
};

pub(crate) struct Model {
    now: Timestamp,
    /// The furthest that the clock has been.
    latest: Timestamp,
    jobs: BTreeMap<Key, Job>,
    triggers: BTreeMap<Key, LiveTrigger>,
    firings: BTreeMap<FiringId, Firing>,
    last_firing: FiringId,
    /// The jobs that went with their last triggers, and the schedules of those.
    retired: BTreeMap<Key, BTreeMap<Key, Schedule>>,
    paused_job_groups: BTreeSet<&'static str>,
    paused_trigger_groups: BTreeSet<&'static str>,
    is_suspended: bool,
    pub(crate) calendar: Break,
    pub(crate) history: BTreeMap<RunId, Arc<Run>>,
    due: Due,
}

struct Job {
    spec: JobSpec,
    paused_since: Option<Timestamp>,
    /// Those during which it kept its data.
    successes: u64,
    cursor: Value,
    runs: RunCounts,
}

/// What the present call has yet to do.
#[derive(Debug, Default, PartialEq)]
struct Due {
    deleted_jobs: BTreeSet<Key>,
    /// By their triggers, with the firings that set them off.
    followers: Vec<(Key, FiringId)>,
    /// By their scheduled times.
    asked_firings: Vec<Timestamp>,
    /// Callers may be waiting to hear of these.
    ended_firings: Vec<FiringId>,
    /// With whether a crash is the cause.
    lost_runs: BTreeMap<RunId, bool>,
    adopted_runs: BTreeSet<RunId>,
}

impl Model {
    pub(crate) fn new(now: Timestamp) -> Self {
        Self {
            now,
            latest: now,
            jobs: BTreeMap::new(),
            triggers: BTreeMap::new(),
            firings: BTreeMap::new(),
            last_firing: FiringId(0),
            retired: BTreeMap::new(),
            paused_job_groups: BTreeSet::new(),
            paused_trigger_groups: BTreeSet::new(),
            is_suspended: false,
            calendar: 52..=53,
            history: BTreeMap::new(),
            due: Due::default(),
        }
    }

    /// A job and its triggers, as the manifests have left them.
    pub(crate) fn declared(&self, job: &Key) -> Option<(JobSpec, Vec<Trigger>)> {
        let triggers = self.triggers_of(job).filter(|it| it.is_from_manifest);
        Some((self.jobs.get(job)?.spec.clone(), triggers.map(|it| it.declared.clone()).collect()))
    }

    pub(crate) fn follow(&mut self, Call { input, output }: &Call, now: Timestamp) {
        let has_stepped_back = self.now.since(now) > Duration::from_secs(1);
        (self.now, self.latest) = (now, self.latest.max(now));
        let unfinished =
            Vec::from_iter(self.jobs.keys().filter(|it| !self.has_nothing_to_do(it)).cloned());

        self.take_overdue_times(output);
        match input {
            Input::Recover { alive, others } => self.recover(alive, *others),
            Input::Command(command, Ok(())) => self.obey(command),
            Input::Command(command, Err(refusal)) => {
                assert_eq!(output.changes, [], "it is refused, but changes something");
                assert!(self.may_refuse(command), "{refusal}");
            }
            Input::Rest { room, has_free_worker, wake } => {
                self.rest(*room, *has_free_worker, *wake)
            }
            Input::Clock | Input::Report(..) | Input::Claim => {}
        }
        output.changes.iter().for_each(|change| self.take_change(change, input));
        output.effects.iter().for_each(|effect| self.take_effect(effect));
        if has_stepped_back || matches!(input, Input::Recover { .. }) {
            self.rewind();
        }

        assert_eq!(self.due, Due::default(), "this is left undone");
        self.assert_runs_have_ended(input);
        self.assert_no_time_is_passed_over();
        self.assert_done_jobs_are_gone(&unfinished);
    }

    fn take_change(&mut self, change: &Change, input: &Input) {
        match change {
            Change::Firing(shard) if shard.phase == Phase::Joining => {}
            Change::Firing(firing) if !self.firings.contains_key(&firing.whole()) => {
                self.add_firing(firing, input)
            }
            Change::Run(run) => self.take_record(run, input),
            Change::TriggerState { key, progress, .. } => {
                self.triggers.get_mut(key).unwrap().times.next = progress.next;
            }
            Change::TriggerRemoved(key) => self.tidy_away(key, input),
            Change::JobRemoved(key) => self.remove_job(key),
            _ => {}
        }
    }

    fn take_effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Start(request) => self.start(request),
            Effect::Adopt(request) => assert!(self.due.adopted_runs.remove(&request.id)),
            Effect::Ended(run) => tick_off(&mut self.due.ended_firings, &run.firing),
            _ => {}
        }
    }

    fn rewind(&mut self) {
        self.triggers.values_mut().for_each(|trigger| trigger.times.rewind(self.now));
        self.firings.values_mut().for_each(|firing| firing.rewind(self.now));
    }
}

#[track_caller]
fn tick_off<T: PartialEq + std::fmt::Debug>(due: &mut Vec<T>, done: &T) {
    let index = due.iter().position(|item| item == done);
    due.remove(index.unwrap_or_else(|| panic!("{done:?} is not called for, only {due:?}")));
}
