//! The rules that a manifest must meet beyond its shape.

use std::{collections::HashSet, time::Duration};

use crate::{
    CodeHash, FieldPath, JobSpec, Key, Limits, Manifest, Problem, Problems, Rule, Schedule, Size,
    TriggerSpec, data::json_size,
};

/// For a job's description, arguments and environment together, and a trigger's description.
const MAX_TEXT_SIZE: Size = Size::kib(256);
/// Commits take about this long.
const MIN_INTERVAL: Duration = Duration::from_millis(1);

/// A valid manifest, in its order.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    pub jobs: Vec<DeclaredJob>,
}

#[derive(Clone, Debug)]
pub struct DeclaredJob {
    pub key: Key,
    /// Its triggers have moved to `triggers`.
    pub spec: JobSpec,
    pub triggers: Vec<(Key, TriggerSpec, Schedule)>,
}

impl Manifest {
    pub fn validate(self) -> Result<Declarations, Problems> {
        let mut validator = Validator::default();
        let jobs = self.jobs.into_iter().enumerate();
        let jobs = jobs.map(|(index, job)| validator.job(job, &FieldPath::of("job").join(index)));
        let declarations = Declarations { jobs: jobs.collect() };
        validator.problems.or(declarations)
    }
}

#[derive(Default)]
struct Validator {
    problems: Problems,
    job_keys: HashSet<Key>,
    trigger_keys: HashSet<Key>,
}

impl Validator {
    fn job(&mut self, mut spec: JobSpec, path: &FieldPath) -> DeclaredJob {
        let key = Key::new(&spec.group, &spec.name);
        let is_repeated = !self.job_keys.insert(key.clone());
        if is_repeated {
            let message = format!("{key} is declared twice; rename one, or give it another group");
            self.problems.add(path.join("name"), message);
        }
        self.limits(spec.limits, path);
        self.guest_text(&spec, path);

        let specs = std::mem::take(&mut spec.triggers);
        let is_only_unnamed = specs.iter().filter(|trigger| trigger.name.is_none()).count() == 1;
        let mut triggers = Vec::with_capacity(specs.len());
        for (index, trigger) in specs.into_iter().enumerate() {
            let path = || path.join("trigger").join(index);
            let key = trigger_key(&spec, &trigger, is_only_unnamed);
            if !self.trigger_keys.insert(key.clone()) && !is_repeated {
                let message =
                    format!("the trigger {key} is declared twice; give each its own name");
                self.problems.add(path().join("name"), message);
            }
            match trigger.schedule() {
                Ok(schedule) => triggers.push((key, trigger, schedule)),
                Err(problem) => {
                    let Problem { path, message } = problem.within(&path());
                    self.problems.add(path, message);
                }
            }
        }
        DeclaredJob { key, spec, triggers }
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
fn trigger_key(job: &JobSpec, trigger: &TriggerSpec, is_only_unnamed: bool) -> Key {
    let name = match &trigger.name {
        Some(name) => name.clone(),
        None if is_only_unnamed => job.name.clone(),
        None => {
            let hash = CodeHash::of(trigger.schedule_text().as_bytes());
            job.name.with_suffix(&format!("-{}", hex::encode(&hash.0[..6])))
        }
    };
    Key::new(trigger.group.as_ref().unwrap_or(&job.group), &name)
}

impl TriggerSpec {
    pub fn schedule(&self) -> Result<Schedule, Problem> {
        let refuse = |key: &str, message: &str| Err(FieldPath::of(key).problem(message));
        let zone = self.zone();
        let (kind, rule) = match (&self.cron, self.every, self.at) {
            (Some(cron), None, None) => {
                ("cron", Rule::Cron { cron: cron.clone(), zone: zone.clone(), gap: self.dst_gap })
            }
            (None, Some(every), None) => ("every", Rule::Every(every.duration())),
            (None, None, Some(at)) => ("at", Rule::At(at.first_instant(&zone))),
            _ => {
                let message = "a trigger has exactly one of cron, every and at; \
                               for two schedules, write two triggers";
                return Err(FieldPath::default().problem(message));
            }
        };
        let start = self.start.map(|start| start.first_instant(&zone));
        let end = self.end.map(|end| end.last_instant(&zone));
        let schedule = Schedule { rule, start, end, times: self.times };

        if self.every.is_some_and(|every| every.duration() < MIN_INTERVAL) {
            refuse("every", "the shortest interval is \"1ms\"")
        } else if self.times == Some(0) {
            refuse("times", "with 0 it never fires; write 1 or more, or leave it out for no limit")
        } else if start.zip(end).is_some_and(|(start, end)| end < start) {
            refuse("end", "it is before start, so the trigger never fires; correct one of them")
        } else if self.description.len() > MAX_TEXT_SIZE.bytes() {
            refuse("description", &format!("it is limited to {MAX_TEXT_SIZE}"))
        } else if !schedule.ever_fires() {
            refuse(kind, "this never fires; check that such a day exists, and start and end")
        } else {
            Ok(schedule)
        }
    }

    /// The schedule in a few words, such as `cron 0 30 2 * * ? in Europe/Berlin`.
    pub fn schedule_text(&self) -> String {
        let parts = [
            self.cron.as_ref().map(|cron| format!("cron {cron}")),
            self.every.map(|every| format!("every {every}")),
            self.at.map(|at| format!("at {at}")),
            self.zone.as_ref().map(|zone| format!("in {zone}")),
            self.start.map(|start| format!("from {start}")),
            self.end.map(|end| format!("until {end}")),
            self.times.map(|times| format!("×{times}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}
