//! What things count for against the quota `stored`: about the memory or the disk that they take.

use tickcell_model::{
    CalendarDef, Change, Code, Firing, Job, Retired, Secret, Template, Trigger, weight_of,
};

use crate::state::State;

/// A job or a trigger that shares its template with no other.
const OBJECT: usize = 800;
/// One entry of a list or a map, beside its text.
const ENTRY: usize = 64;

impl State {
    /// By how much a change that is yet to be applied makes the tenant heavier.
    pub(crate) fn growth(&self, change: &Change) -> isize {
        let job_data = |key| self.jobs.get(key).map_or(0, |entry| entry.data.weight());
        let old_job = |key| self.jobs.get(key).map_or(0, |entry| job(&entry.job));
        let old_trigger = |key| self.triggers.get(key).map_or(0, |entry| trigger(&entry.trigger));
        let old_firing = |id| self.firings.get(id).map_or(0, |old| firing(old));
        let old_calendar = |name| self.calendars.get(name).map_or(0, |old| calendar(old));
        let old_code = |new: &Code| self.code.get(&new.hash).map_or(0, |old| old.size as usize);
        let (new, old) = match change {
            Change::Job(new) => (job(new), old_job(&new.key)),
            Change::JobData(key, data) => (data.weight(), job_data(key)),
            Change::JobRemoved(key) => (0, old_job(key) + job_data(key)),
            Change::Trigger(new) => (trigger(new), old_trigger(&new.key)),
            Change::TriggerRemoved(key) => (0, old_trigger(key)),
            Change::Firing(new) => (firing(new), old_firing(&new.id)),
            Change::FiringEnded(id) => (0, old_firing(id)),
            Change::Calendar(new) => (calendar(new), old_calendar(&new.spec.name)),
            Change::CalendarRemoved(name) => (0, old_calendar(name)),
            Change::Code(new) => (new.size as usize, old_code(new)),
            Change::CodeRemoved(code) => (0, old_code(code)),
            Change::Module(_) => (OBJECT, 0),
            Change::ModuleRemoved(_) => (0, OBJECT),
            Change::Context(new) => (new.weight(), self.context.weight()),
            Change::Retired(key, new) => {
                (new.as_ref().map_or(0, retired), self.retired.get(key).map_or(0, retired))
            }
            Change::Secret(name, new) => {
                let secret = |secret: &std::sync::Arc<Secret>| ENTRY + secret.sealed.len();
                (new.as_ref().map_or(0, secret), self.secrets.get(name).map_or(0, secret))
            }
            _ => (0, 0),
        };
        new as isize - old as isize
    }
}

fn job(job: &Job) -> usize {
    let Template { source, settings: spec } = &*job.template;
    let texts = spec.args.iter().chain(spec.env.keys()).chain(spec.env.values());
    let grants = spec.secrets.len() + spec.allow_http.len() + spec.mounts.len();
    OBJECT
        + source.as_str().len()
        + spec.description.len()
        + spec.handler.as_ref().map_or(0, String::len)
        + spec.param.len()
        + job.data.weight()
        + texts.map(|text| ENTRY + text.len()).sum::<usize>()
        + grants * ENTRY
}

fn trigger(trigger: &Trigger) -> usize {
    let text = trigger.source.as_str().len() + trigger.settings.description.len();
    OBJECT + text + trigger.data.weight()
}

/// Those that are live are bounded by the quota `running`.
pub(crate) fn firing(firing: &Firing) -> usize {
    if firing.run().is_some() {
        return 0;
    }
    let ending =
        |result, error: &Option<String>| weight_of(result) + error.as_ref().map_or(0, String::len);
    let parent = firing.parent.iter().map(|it| ending(&it.result, &it.error));
    let shards = firing.ended_shards.iter().map(|run| OBJECT + ending(&run.result, &run.error));
    OBJECT + firing.overlay.weight() + parent.chain(shards).sum::<usize>()
}

fn calendar(CalendarDef { spec, .. }: &CalendarDef) -> usize {
    OBJECT + spec.description.len() + (spec.dates.len() + spec.except.len()) * ENTRY
}

fn retired(Retired { source, triggers }: &Retired) -> usize {
    OBJECT + source.as_str().len() + triggers.values().map(|text| ENTRY + text.len()).sum::<usize>()
}
