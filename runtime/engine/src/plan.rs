//! What applying a manifest would change.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use tickcell_model::{
    Change, CodeHash, DataError, Declarations, DeclaredJob, FieldPath, Job, JobDataMap, JobSpec,
    Key, ModuleRef, ModuleVersion, Name, Problems, Progress, Skipped, Source, Timestamp, Trigger,
    Value,
    api::{Action, Applied, AppliedChange, Kind},
    did_you_mean,
};

use crate::state::{JobEntry, State, TriggerEntry, Versions, resolve};

#[derive(Default)]
pub(crate) struct Plan {
    /// Times that were due, and that the changes would otherwise drop in silence.
    pub(crate) skips: Vec<(Arc<Trigger>, Skipped, &'static str)>,
    pub(crate) changes: Vec<Change>,
    pub(crate) report: Applied,
}

struct Planner<'a> {
    state: &'a State,
    source: &'a Source,
    now: Timestamp,
    /// The modules to which the manifest adds, with what they had.
    modules: BTreeMap<Name, Versions>,
    declared_triggers: HashSet<Key>,
    plan: Plan,
    problems: Problems,
}

impl Plan {
    pub(crate) fn new(
        state: &State,
        source: &Source,
        Declarations { mut jobs }: Declarations,
        files: &BTreeMap<String, CodeHash>,
        now: Timestamp,
    ) -> Result<Self, Problems> {
        let triggers = jobs.iter().flat_map(|job| &job.triggers);
        let mut planner = Planner {
            state,
            source,
            now,
            modules: BTreeMap::new(),
            declared_triggers: triggers.map(|(key, ..)| key.clone()).collect(),
            plan: Self::default(),
            problems: Problems::default(),
        };
        // Files come first, so that any job may use the modules that they become.
        for job in &mut jobs {
            planner.pin_file(&mut job.spec.module, files);
        }
        for (index, job) in jobs.into_iter().enumerate() {
            if !planner.problems.is_full() {
                planner.job(job, &FieldPath::of("job").join(index));
            }
        }
        planner.problems.or(planner.plan)
    }

    fn report(&mut self, action: Action, kind: Kind, key: impl ToString) {
        self.report.changes.push(AppliedChange { action, kind, key: key.to_string() });
    }

    /// Reports a declared object, and returns whether it differs from the one that exists.
    fn differs<T: PartialEq>(&mut self, kind: Kind, key: &Key, old: Option<&T>, new: &T) -> bool {
        match old {
            Some(old) if old == new => self.report.unchanged += 1,
            Some(_) => self.report(Action::Updated, kind, key),
            None => self.report(Action::Created, kind, key),
        }
        old != Some(new)
    }
}

impl<'a> Planner<'a> {
    /// Turns a path into the version with that file's content, which is added if there is none.
    fn pin_file(&mut self, module: &mut ModuleRef, files: &BTreeMap<String, CodeHash>) {
        let ModuleRef::File { path, name } = &*module else { return };
        let Some(&hash) = files.get(path) else { return };
        let stored = || self.state.modules.get(name).cloned().unwrap_or_default();
        let versions = self.modules.entry(name.clone()).or_insert_with(stored);
        let known = versions.iter().find(|(_, known)| **known == hash).map(|(&version, _)| version);
        let version =
            known.unwrap_or_else(|| versions.keys().next_back().map_or(1, |last| last + 1));
        let pinned = ModuleVersion { name: name.clone(), version, hash };
        *module = pinned.to_ref();
        if versions.insert(version, hash).is_none() {
            self.plan.report(Action::Created, Kind::Module, &*module);
            self.plan.changes.push(Change::Module(pinned));
        }
    }

    fn check_module(&self, module: &ModuleRef) -> Result<(), String> {
        let name = module.name();
        match (module, self.modules.get(name).or_else(|| self.state.modules.get(name))) {
            (ModuleRef::File { path, .. }, _) => {
                Err(format!("{path:?} was not uploaded; upload it, and give its hash in \"files\""))
            }
            (_, Some(versions)) => resolve(versions, module).map(drop).ok_or_else(|| {
                let newest = versions.keys().next_back().unwrap_or(&0);
                format!("{module} does not exist; the newest version is {name}@{newest}")
            }),
            (_, None) => {
                let known = self.state.modules.keys().chain(self.modules.keys()).map(Name::as_str);
                let hint = did_you_mean(name.as_str(), known, "for a file, end its path in .wasm");
                Err(format!("no uploaded module is named {:?}; {hint}", name.as_str()))
            }
        }
    }

    fn job(&mut self, DeclaredJob { key, spec, triggers }: DeclaredJob, path: &FieldPath) {
        if let Err(message) = self.check_module(&spec.module) {
            self.problems.add(path.join("module"), message);
        }
        let old = self.state.jobs.get(&key);
        let data = merged_data(old, &spec);
        let job = Job { key: key.clone(), source: self.source.clone(), spec };
        if self.plan.differs(Kind::Job, &key, old.map(|old| &*old.job), &job) {
            self.plan.changes.push(Change::Job(Arc::new(job)));
        }
        match data {
            Ok(data) => {
                self.plan.changes.extend(data.map(|data| Change::JobData(key.clone(), data)))
            }
            Err(error) => self.problems.add(path.join("data"), error),
        }

        let triggers: Vec<Trigger> = triggers
            .into_iter()
            .map(|(trigger, spec, schedule)| Trigger {
                key: trigger,
                job: key.clone(),
                source: self.source.clone(),
                spec,
                schedule,
            })
            .collect();
        let mut renamed = self.drop_undeclared_triggers(&key, &triggers);
        for (index, trigger) in triggers.into_iter().enumerate() {
            let old = self.state.triggers.get(&trigger.key);
            match old.map(|old| &*old.trigger) {
                Some(Trigger { key: taken, job, source, .. })
                    if *job != key && source != self.source =>
                {
                    let message = format!(
                        "the trigger {taken} belongs to the job {job}, from {source}; choose another name"
                    );
                    self.problems.add(path.join("trigger").join(index).join("name"), message);
                }
                _ => self.trigger(old.or(renamed.remove(&trigger.key)), trigger),
            }
        }
    }

    /// Removes the job's triggers that this source no longer declares. An unnamed trigger's key
    /// changes with its neighbours and its schedule, so this returns, by new key, those that were
    /// only renamed: their progress and their pause go on.
    fn drop_undeclared_triggers(
        &mut self,
        job: &Key,
        declared: &[Trigger],
    ) -> HashMap<Key, &'a TriggerEntry> {
        let mut unnamed = HashMap::new();
        for entry in self.state.triggers_of(job) {
            let Trigger { key, source, spec, .. } = &*entry.trigger;
            if source == self.source && !self.declared_triggers.contains(key) {
                self.plan.report(Action::Deleted, Kind::Trigger, key);
                self.plan.changes.push(Change::TriggerRemoved(key.clone()));
                unnamed.extend(spec.name.is_none().then(|| (spec.schedule_text(), entry)));
            }
        }
        let (mut renamed, mut unmatched) = (HashMap::new(), Vec::new());
        if unnamed.is_empty() {
            return renamed;
        }
        for new in declared.iter().filter(|new| !self.state.triggers.contains_key(&new.key)) {
            match unnamed.remove(&new.spec.schedule_text()) {
                Some(old) => drop(renamed.insert(new.key.clone(), old)),
                None => unmatched.push(new),
            }
        }
        if let ([new], [old]) = (&unmatched[..], &unnamed.into_values().collect::<Vec<_>>()[..])
            && new.spec.name.is_none()
        {
            renamed.insert(new.key.clone(), old);
        }
        renamed
    }

    fn trigger(&mut self, old: Option<&TriggerEntry>, new: Trigger) {
        let same_key = old.map(|old| &*old.trigger).filter(|old| old.key == new.key);
        if !self.plan.differs(Kind::Trigger, &new.key, same_key, &new) {
            return;
        }
        let (progress, paused) = match old {
            Some(old) => self.carry_over(old, &new),
            None => (Progress::begin(&new.schedule, self.now), new.spec.paused),
        };
        let trigger = Arc::new(new);
        self.plan.changes.push(Change::Trigger(trigger.clone()));
        self.plan.changes.push(TriggerEntry { trigger, progress, paused }.into_change());
    }

    /// The progress and the pause of a trigger whose definition changes.
    fn carry_over(&mut self, old: &TriggerEntry, new: &Trigger) -> (Progress, bool) {
        let (was, mut progress) = (&old.trigger, old.progress.clone());
        let paused = if new.spec.paused == was.spec.paused { old.paused } else { new.spec.paused };
        let mut skip = |skipped: Option<Skipped>, reason| {
            self.plan.skips.extend(skipped.map(|skipped| (was.clone(), skipped, reason)));
        };
        if new.schedule != was.schedule {
            skip(progress.skip_through(&was.schedule, self.now), "its schedule was changed");
            progress.restart(&new.schedule, self.now);
        } else if old.paused && !paused {
            skip(progress.resume(&new.schedule, self.now), "the trigger was paused");
        }
        (progress, paused)
    }
}

/// The job's live data after a manifest's, if that changes it. Only keys whose declared value has
/// changed are touched, and a key that is no longer declared stays if runs have changed it.
fn merged_data(old: Option<&JobEntry>, new: &JobSpec) -> Result<Option<JobDataMap>, DataError> {
    let Some(JobEntry { job, data: live, .. }) = old else {
        return Ok(Some(new.data.clone()).filter(|data| !data.is_empty()));
    };
    let declared = &job.spec.data;
    if *declared == new.data {
        return Ok(None);
    }
    let changed = new.data.iter().filter(|(key, value)| declared.get(key) != Some(value));
    let dropped = declared
        .iter()
        .filter(|(key, value)| new.data.get(key).is_none() && live.get(key) == Some(value));
    let edits = changed.chain(dropped.map(|(key, _)| (key, &Value::Null)));
    live.with(edits.map(|(key, value)| (key.clone(), value.clone()))).map(Some)
}
