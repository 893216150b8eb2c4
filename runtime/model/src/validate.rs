//! The rules that a manifest must meet beyond its shape.

use std::collections::HashSet;

use crate::{
    CalendarSpec, CodeHash, FieldPath, JobSpec, Key, Limits, Manifest, Name, Overlap, Problem,
    Problems, Schedule, Size, TriggerSpec, data::json_size,
};

/// For a job's description, arguments and environment together, and for any other description.
pub(crate) const MAX_TEXT_SIZE: Size = Size::kib(256);

/// A manifest that is valid, but for what it refers to. All is in the manifest's order.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub jobs: Vec<DeclaredJob>,
    /// Those outside any job's table.
    pub triggers: Vec<DeclaredTrigger>,
    pub calendars: Vec<CalendarSpec>,
}

#[derive(Clone, Debug)]
pub struct DeclaredJob {
    pub key: Key,
    /// Its triggers have moved to `triggers`.
    pub spec: JobSpec,
    pub triggers: Vec<DeclaredTrigger>,
}

#[derive(Clone, Debug)]
pub struct DeclaredTrigger {
    pub key: Key,
    pub job: Key,
    /// Its `job` has moved to `job`.
    pub spec: TriggerSpec,
    /// Without its calendar.
    pub schedule: Schedule,
    /// The index of its job, if it is in that one's table, and its own.
    place: (Option<usize>, usize),
}

impl DeclaredTrigger {
    pub fn path(&self) -> FieldPath {
        trigger_path(self.place)
    }
}

fn trigger_path((job, index): (Option<usize>, usize)) -> FieldPath {
    job.map(|job| FieldPath::of("job").join(job)).unwrap_or_default().join("trigger").join(index)
}

impl Declarations {
    pub fn all_triggers(&self) -> impl Iterator<Item = &DeclaredTrigger> {
        self.jobs.iter().flat_map(|job| &job.triggers).chain(&self.triggers)
    }
}

impl Manifest {
    pub fn validate(self) -> Result<Declarations, Problems> {
        let mut validator = Validator::default();
        let served: HashSet<Key> =
            self.triggers.iter().filter_map(|trigger| trigger.job.clone()).collect();
        let jobs = self.jobs.into_iter().enumerate();
        let jobs = jobs.map(|(index, job)| validator.job(job, index, &served)).collect();
        let triggers = self.triggers.into_iter().enumerate();
        let triggers =
            triggers.filter_map(|(index, spec)| validator.lone_trigger(spec, index)).collect();

        let mut names = HashSet::new();
        for (index, calendar) in self.calendars.iter().enumerate() {
            let path = FieldPath::of("calendar").join(index);
            if !names.insert(&calendar.name) {
                validator.problems.add(path.join("name"), "it is declared twice; rename one");
            }
            validator.note(calendar.check(), || path);
        }
        validator.problems.or(Declarations { jobs, triggers, calendars: self.calendars })
    }
}

#[derive(Default)]
struct Validator {
    problems: Problems,
    job_keys: HashSet<Key>,
    trigger_keys: HashSet<Key>,
}

impl Validator {
    /// `served` has the jobs that are given triggers outside their tables.
    fn job(&mut self, mut spec: JobSpec, index: usize, served: &HashSet<Key>) -> DeclaredJob {
        let (key, path) = (Key::new(&spec.group, &spec.name), FieldPath::of("job").join(index));
        let mut refuse = |field, message: &str| self.problems.add(path.join(field), message);
        if !self.job_keys.insert(key.clone()) {
            refuse(
                "name",
                &format!("{key} is declared twice; rename one, or give it another group"),
            );
            spec.triggers.clear();
        } else if !spec.durable && spec.triggers.is_empty() && !served.contains(&key) {
            refuse(
                "durable",
                "a job that is not durable needs a trigger; add one, or make it durable",
            );
        }
        if spec.concurrency.is_some() && spec.overlap != Overlap::Allow {
            refuse(
                "concurrency",
                "it only has an effect with overlap = \"allow\"; add that, or remove it",
            );
        }
        if spec.retry.is_some_and(|retry| retry.attempts == 0) {
            refuse("retry", "attempts counts the first run too; write 1 or more");
        }
        self.limits(spec.limits, &path);
        self.guest_text(&spec, &path);

        let specs = std::mem::take(&mut spec.triggers);
        let is_only_unnamed = specs.iter().filter(|trigger| trigger.name.is_none()).count() == 1;
        let triggers = specs.into_iter().enumerate().filter_map(|(position, trigger)| {
            let place = (Some(index), position);
            if trigger.job.is_some() {
                self.problems
                    .add(trigger_path(place).join("job"), "within a job's table, leave this out");
            }
            self.trigger(trigger, &key, is_only_unnamed, place)
        });
        DeclaredJob { triggers: triggers.collect(), key, spec }
    }

    fn lone_trigger(&mut self, mut spec: TriggerSpec, index: usize) -> Option<DeclaredTrigger> {
        let message = "this trigger has no job; write [[job.trigger]] under its job, or add job = \"group/name\"";
        let job = spec.job.take().ok_or_else(|| FieldPath::default().problem(message));
        let job = self.note(job, || trigger_path((None, index)))?;
        self.trigger(spec, &job, false, (None, index))
    }

    fn trigger(
        &mut self,
        spec: TriggerSpec,
        job: &Key,
        is_only_unnamed: bool,
        place: (Option<usize>, usize),
    ) -> Option<DeclaredTrigger> {
        let key = trigger_key(job, &spec, is_only_unnamed);
        if !self.trigger_keys.insert(key.clone()) {
            let message = format!("the trigger {key} is declared twice; give each its own name");
            self.problems.add(trigger_path(place).join("name"), message);
        }
        let schedule = self.note(spec.checked_schedule(), || trigger_path(place))?;
        Some(DeclaredTrigger { key, job: job.clone(), spec, schedule, place })
    }

    fn note<T>(
        &mut self,
        result: Result<T, Problem>,
        within: impl FnOnce() -> FieldPath,
    ) -> Option<T> {
        let problem = match result {
            Ok(value) => return Some(value),
            Err(problem) => problem.within(&within()),
        };
        self.problems.add(problem.path, problem.message);
        None
    }

    fn limits(&mut self, limits: Limits, job: &FieldPath) {
        let mut refuse =
            |key, message: &str| self.problems.add(job.join("limits").join(key), message);
        if limits.fuel.0 == 0 {
            refuse("fuel", "with no fuel a job cannot start; raise it, or leave it out");
        }
        if limits.timeout.duration().is_zero() {
            refuse("timeout", "with no time a job cannot start; raise it, or leave it out");
        }
        let (min, max) = (Limits::MIN_MEMORY, Limits::MAX_MEMORY);
        if !(min..=max).contains(&limits.memory) {
            let message = format!(
                "{} is out of range; write a size from \"{min}\" to \"{max}\"",
                limits.memory
            );
            refuse("memory", &message);
        }
    }

    fn guest_text(&mut self, spec: &JobSpec, job: &FieldPath) {
        if json_size(&(&spec.description, &spec.args, &spec.env)) > MAX_TEXT_SIZE.bytes() {
            let message =
                format!("description, args and env are limited to {MAX_TEXT_SIZE} in all");
            self.problems.add(job.clone(), message);
        }
        if spec.args.iter().any(|arg| arg.contains('\0')) {
            self.problems.add(job.join("args"), "an argument cannot hold a NUL character");
        }
        for (name, value) in &spec.env {
            let message = if name.is_empty() || name.contains(['=', '\0']) {
                "a variable's name cannot be empty, or hold = or NUL"
            } else if name.starts_with("TICKCELL_") {
                "names that start with TICKCELL_ hold the run's context; choose another"
            } else if value.contains('\0') {
                "a variable cannot hold a NUL character"
            } else {
                continue;
            };
            self.problems.add(job.join("env").join(name), message);
        }
    }
}

/// An unnamed trigger takes its job's name. Several add a hash of their schedules, so that
/// reordering them renames none.
fn trigger_key(job: &Key, trigger: &TriggerSpec, is_only_unnamed: bool) -> Key {
    let (job_group, job_name): (Name, Name) = job.parts();
    let name = match &trigger.name {
        Some(name) => name.clone(),
        None if is_only_unnamed => job_name,
        None => {
            let hash = CodeHash::of(trigger.schedule_text().as_bytes());
            job_name.with_suffix(&format!("-{}", hex::encode(&hash.0[..6])))
        }
    };
    Key::new(trigger.group.as_ref().unwrap_or(&job_group), &name)
}
