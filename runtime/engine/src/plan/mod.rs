//! What applying a manifest would change.

mod calendar;
mod channel;
mod data;
mod grants;
mod module;
mod prune;
mod succession;
mod trigger;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use tickcell_model::{
    Calendars, Change, DeclaredJob, DeclaredTrigger, FieldPath, Job, JobSpec, JobState, Key, Name,
    Pause, Problems, Skipped, Source, Templates, Timestamp, Trigger, TriggerSpec, Why,
    api::{Action, Applied, AppliedChange, ApplyOptions, IfExists, Kind},
};

use crate::{
    Submission,
    pause::{holds, with_its_group},
    state::{State, Versions},
};

#[derive(Default)]
pub(crate) struct Plan {
    /// Times that were due, and that the changes would otherwise drop in silence.
    pub(crate) skips: Vec<(Trigger, Skipped, Why)>,
    pub(crate) changes: Vec<Change>,
    pub(crate) deleted_jobs: BTreeSet<Key>,
    /// To a deletion, to another job, or to an edit that leaves them no time.
    pub(crate) jobs_that_lost_triggers: BTreeSet<Key>,
    pub(crate) jobs_with_new_alerts: Vec<Key>,
    pub(crate) report: Applied,
}

struct Planner<'a> {
    state: &'a State,
    templates: &'a mut (Templates<JobSpec>, Templates<TriggerSpec>),
    source: &'a Source,
    options: &'a ApplyOptions,
    keeps_triggers: bool,
    now: Timestamp,
    /// For what is declared as paused.
    pause: Arc<Pause>,
    /// The modules to which the manifest adds, with what they had.
    modules: BTreeMap<Name, Versions>,
    /// All of them, as they will be.
    calendars: Calendars,
    changed_calendars: BTreeSet<Name>,
    /// The stored ones, and the declared ones.
    channels: BTreeSet<Name>,
    declared_jobs: HashSet<Key>,
    declared_triggers: HashSet<Key>,
    /// Stored triggers that the plan replaces or deletes.
    outgoing_triggers: HashSet<Key>,
    plan: Plan,
    problems: Problems,
}

impl Plan {
    pub(crate) fn new(
        state: &State,
        templates: &mut (Templates<JobSpec>, Templates<TriggerSpec>),
        submission: Submission,
        pause: Arc<Pause>,
    ) -> Result<Self, Problems> {
        let Submission { source, mut declarations, files, options, keeps_triggers } = submission;
        let mut planner = Planner {
            state,
            templates,
            source: &source,
            options: &options,
            keeps_triggers,
            now: pause.since,
            pause,
            channels: BTreeSet::new(),
            modules: BTreeMap::new(),
            calendars: Calendars::new(),
            changed_calendars: BTreeSet::new(),
            declared_jobs: declarations.jobs.iter().map(|job| job.key.clone()).collect(),
            declared_triggers: declarations
                .all_triggers()
                .map(|trigger| trigger.key.clone())
                .collect(),
            outgoing_triggers: HashSet::new(),
            plan: Self::default(),
            problems: Problems::default(),
        };
        // Files come first, so that any job may use the modules that they become.
        for module in declarations.jobs.iter_mut().flat_map(|job| &mut job.spec.module) {
            planner.pin_file(module, &files);
        }
        planner.declare_calendars(&declarations);
        planner.declare_channels(&declarations);
        planner.prune_jobs();

        let mut lone: HashMap<&Key, Vec<&DeclaredTrigger>> = HashMap::new();
        for trigger in &declarations.triggers {
            lone.entry(&trigger.job).or_default().push(trigger);
        }
        for (index, job) in declarations.jobs.iter().enumerate() {
            let triggers = job.triggers.iter().chain(lone.remove(&job.key).unwrap_or_default());
            if !planner.problems.is_full() {
                planner.job(job, triggers.collect(), &FieldPath::of("job").join(index));
            }
        }
        for trigger in
            declarations.triggers.iter().filter(|trigger| lone.contains_key(&trigger.job))
        {
            if planner.check_job(&trigger.job, || trigger.path().join("job")) {
                planner.trigger(trigger, state.triggers.get(&trigger.key), false);
            }
        }

        planner.prune_triggers();
        planner.prune_calendars(&declarations);
        planner.prune_channels(&declarations);
        planner.follow_changed_calendars(&declarations);
        planner.check_chains(&declarations);
        planner.check_quotas();
        planner.problems.or(planner.plan)
    }

    fn report(&mut self, action: Action, kind: Kind, key: impl ToString) {
        self.report.changes.push(AppliedChange { action, kind, key: key.to_string() });
    }
}

/// How a declared object compares with the stored one of its name.
#[derive(Clone, Copy)]
enum Stored<'a> {
    Missing,
    Same(&'a Source),
    Different,
}

impl<'a> Stored<'a> {
    fn compare<T: PartialEq>(stored: Option<(&'a Source, T)>, declared: T) -> Self {
        match stored {
            None => Self::Missing,
            Some((source, stored)) if stored == declared => Self::Same(source),
            Some(_) => Self::Different,
        }
    }
}

impl Planner<'_> {
    /// Reports a declared object, and returns whether it is to be written.
    fn writes(
        &mut self,
        kind: Kind,
        key: &str,
        stored: Stored,
        path: impl FnOnce() -> FieldPath,
    ) -> bool {
        let action = match (stored, self.options.if_exists) {
            (Stored::Missing, _) => Some(Action::Created),
            (Stored::Same(source), IfExists::Replace) => {
                (source != self.source).then_some(Action::Updated)
            }
            (Stored::Different, IfExists::Replace) => Some(Action::Updated),
            (Stored::Different, IfExists::Fail) => {
                let message = format!(
                    "{key} exists, and differs; allow it to be replaced, or choose another name"
                );
                self.problems.add(path().join("name"), message);
                None
            }
            _ => None,
        };
        match action {
            Some(action) => self.plan.report(action, kind, key),
            None => self.plan.report.unchanged += 1,
        }
        action.is_some()
    }

    fn job(
        &mut self,
        DeclaredJob { key, spec, .. }: &DeclaredJob,
        triggers: Vec<&DeclaredTrigger>,
        path: &FieldPath,
    ) {
        let retired = self.state.retired.get(key).filter(|retired| retired.source == *self.source);
        let has_finished = |trigger: &DeclaredTrigger| {
            retired.is_some_and(|old| {
                old.triggers.get(&trigger.key) == Some(&trigger.spec.schedule_text())
            })
        };
        if !spec.durable
            && !self.keeps_triggers
            && triggers.iter().all(|trigger| has_finished(trigger))
        {
            return self.plan.report.unchanged += 1 + triggers.len();
        }
        if let Err(message) = spec.module.iter().try_for_each(|module| self.check_module(module)) {
            self.problems.add(path.join("module"), message);
        }

        self.check_grants(spec, path);
        self.check_channels(spec, path);

        let old = self.state.jobs.get(key);
        let stored =
            Stored::compare(old.map(|old| (&old.job.source, old.job.spec())), spec.clone());
        if self.writes(Kind::Job, key.as_str(), stored, || path.clone()) {
            let job = Job::new(self.source, spec.clone(), &mut self.templates.0);
            let data = data::merged(old, &job);
            if spec.alert.as_ref() != old.and_then(|old| old.job.settings.alert.as_ref()) {
                self.plan.jobs_with_new_alerts.push(key.clone());
            }
            let changes = &mut self.plan.changes;
            changes.extend(self.state.retired.get(key).map(|_| Change::Retired(key.clone(), None)));
            changes.push(Change::Job(job));
            if old.is_none() && holds(&self.state.paused_groups.jobs, key.group()) {
                changes.push(Change::JobState(
                    key.clone(),
                    JobState { paused: Some(with_its_group(self.now)), ..JobState::default() },
                ));
            }
            match data {
                Ok(data) => changes.extend(data.map(|data| Change::JobData(key.clone(), data))),
                Err(error) => self.problems.add(path.join("data"), error),
            }
        }

        if self.keeps_triggers {
            return;
        }
        let predecessors = self.succeed_triggers(key, &triggers);
        for (trigger, old) in triggers.into_iter().zip(predecessors) {
            self.trigger(trigger, old, has_finished(trigger));
        }
    }

    /// Whether a job that a trigger refers to will exist.
    fn check_job(&mut self, job: &Key, path: impl FnOnce() -> FieldPath) -> bool {
        let is_stored = self.state.jobs.contains_key(job) && !self.plan.deleted_jobs.contains(job);
        let exists = is_stored || self.declared_jobs.contains(job);
        if !exists && !self.problems.is_full() {
            let known =
                self.declared_jobs.iter().chain(self.state.jobs.keys()).filter(|key| *key != job);
            self.problems.add(path(), crate::query::not_found("job", job, known));
        }
        exists
    }
}
