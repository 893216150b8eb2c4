//! The rules that a manifest must meet beyond its shape.

use std::collections::HashSet;

use crate::{
    CalendarSpec, ChannelSpec, CodeHash, FieldPath, JobSpec, Key, Manifest, Name, Overlap, Problem,
    Problems, Schedule, Secret, Shards, Size, TriggerSpec, Zone, data::json_size,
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
    pub channels: Vec<ChannelSpec>,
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
    pub fn object_count(&self) -> usize {
        let in_jobs: usize = self.jobs.iter().map(|job| 1 + job.triggers.len()).sum();
        in_jobs + self.triggers.len() + self.calendars.len() + self.channels.len()
    }

    /// Writes out `zone` wherever a wall-clock time has none.
    pub fn fill_in_zone(&mut self, zone: &Zone) {
        if *zone == Zone::UTC {
            return;
        }
        let triggers =
            self.jobs.iter_mut().flat_map(|job| &mut job.triggers).chain(&mut self.triggers);
        let zones = triggers.filter(|spec| spec.reads_a_wall_clock()).map(|spec| &mut spec.zone);
        for unsaid in zones.chain(self.calendars.iter_mut().map(|spec| &mut spec.zone)) {
            unsaid.get_or_insert_with(|| zone.clone());
        }
    }

    pub fn validate(self) -> Result<Declarations, Problems> {
        let mut validator = Validator::default();
        let served: HashSet<Key> =
            self.triggers.iter().filter_map(|trigger| trigger.job.clone()).collect();
        let jobs = self.jobs.into_iter().enumerate();
        let jobs = jobs.map(|(index, job)| validator.job(job, index, &served)).collect();
        let triggers = self.triggers.into_iter().enumerate();
        let triggers =
            triggers.filter_map(|(index, spec)| validator.lone_trigger(spec, index)).collect();

        let (calendars, channels) = (self.calendars, self.channels);
        validator.named("calendar", calendars.iter().map(|spec| (&spec.name, spec.check())));
        validator.named("channel", channels.iter().map(|spec| (&spec.name, spec.check())));
        validator.problems.or(Declarations { jobs, triggers, calendars, channels })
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
        self.note(spec.limits.check(), || path.join("limits"));
        self.note(spec.alert.iter().try_for_each(|alert| alert.check()), || path.join("alert"));
        self.note(check_code(&spec), || path.clone());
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

    /// Takes each table's name, and what its own check has found.
    fn named<'a>(
        &mut self,
        kind: &str,
        tables: impl Iterator<Item = (&'a Name, Result<(), Problem>)>,
    ) {
        let mut names = HashSet::new();
        for (index, (name, checked)) in tables.enumerate() {
            let path = FieldPath::of(kind).join(index);
            if !names.insert(name) {
                self.problems.add(path.join("name"), "it is declared twice; rename one");
            }
            self.note(checked, || path);
        }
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

    fn guest_text(&mut self, spec: &JobSpec, job: &FieldPath) {
        let lists = (&spec.args, &spec.env, &spec.allow_http, &spec.mounts);
        if json_size(&(&spec.description, &spec.handler, &spec.param, lists))
            > MAX_TEXT_SIZE.bytes()
        {
            let message = format!(
                "description, param, args, env, allow_http and mounts are limited to {MAX_TEXT_SIZE} in all"
            );
            self.problems.add(job.clone(), message);
        }
        if spec.args.iter().any(|arg| arg.contains('\0')) {
            self.problems.add(job.join("args"), "an argument cannot hold a NUL character");
        }
        if spec.secrets.len() > Secret::MAX_PER_JOB {
            self.problems
                .add(job.join("secrets"), format!("a job has at most {}", Secret::MAX_PER_JOB));
        }
        for name in &spec.secrets {
            if let Err(message) = Secret::check_name(name) {
                self.problems.add(job.join("secrets"), message);
            } else if spec.env.contains_key(name.as_str()) {
                self.problems
                    .add(job.join("secrets"), format!("{name} is also in env; remove it there"));
            }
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

/// What a job runs, and where.
fn check_code(spec: &JobSpec) -> Result<(), Problem> {
    let of_a_guest = [
        ("args", spec.args.is_empty()),
        ("env", spec.env.is_empty()),
        ("secrets", spec.secrets.is_empty()),
        ("allow_http", spec.allow_http.is_empty()),
        ("mounts", spec.mounts.is_empty()),
        ("scheduler", spec.scheduler.is_empty()),
    ];
    let needless = of_a_guest.into_iter().find(|(_, is_empty)| !is_empty);
    let (key, message) = match (&spec.module, &spec.handler, needless) {
        (None, None, _) => ("module", "it is missing; give the job a module, or a handler"),
        (Some(_), Some(_), _) => ("handler", "a job has a module or a handler; remove one"),
        (Some(_), ..) if !spec.param.is_empty() => {
            ("param", "it is only for a handler; give a module args or data")
        }
        (_, Some(name), _) if name.trim().is_empty() => ("handler", "write the handler's name"),
        (_, Some(_), _) if spec.run_on.is_none() => {
            ("handler", "a handler needs its executors; add run_on = { pool = \"their app name\" }")
        }
        (_, Some(_), Some((key, _))) => (key, "it only has an effect on a module; remove it"),
        _ if spec.shards == Shards::All && spec.run_on.is_none() => {
            ("shards", "\"all\" is one for each worker of a pool; add run_on, or write a number")
        }
        _ => return Ok(()),
    };
    Err(FieldPath::of(key).problem(message))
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
