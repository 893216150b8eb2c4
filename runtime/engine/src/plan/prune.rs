//! Deleting what a source made and no longer declares. Nothing of any other source is touched,
//! but for the triggers that go with a deleted job.

use tickcell_model::{
    Change, Declarations, FieldPath, Key, Matcher, Name, Source,
    api::{Action, Kind},
};

use super::Planner;
use crate::calendar::check_unused;

impl Planner<'_> {
    pub(super) fn prune_jobs(&mut self) {
        let (state, only) = (self.state, self.options.prune_jobs.as_ref());
        let forgotten = state.retired.iter().filter(|(key, retired)| {
            retired.source == *self.source && !self.declared_jobs.contains(*key)
        });
        self.plan.changes.extend(forgotten.map(|(key, _)| Change::Retired(key.clone(), None)));

        if !self.options.prune && only.is_none() {
            return;
        }
        for entry in state.jobs.values() {
            let key = &entry.job.key;
            if self.declared_jobs.contains(key) || !self.prunes(&entry.job.source, key, only) {
                continue;
            }
            if entry.data != entry.job.data && !self.options.force {
                let message = format!(
                    "pruning {key} would delete data that its runs have stored; force it, or declare it again"
                );
                self.problems.add(FieldPath::default(), message);
            }
            self.plan.report(Action::Deleted, Kind::Job, key);
            self.plan.deleted_jobs.insert(key.clone());
        }
    }

    pub(super) fn prune_triggers(&mut self) {
        let (state, only) = (self.state, self.options.prune_triggers.as_ref());
        if !self.options.prune && only.is_none() {
            return;
        }
        for entry in state.triggers.values() {
            let key = &entry.trigger.key;
            if !self.declared_triggers.contains(key)
                && self.prunes(&entry.trigger.source, key, only)
            {
                self.delete_trigger(&entry.trigger);
            }
        }
    }

    pub(super) fn prune_calendars(&mut self, declarations: &Declarations) {
        let is_declared =
            |name: &Name| declarations.calendars.iter().any(|spec| spec.name == *name);
        let ours = self
            .state
            .calendars
            .iter()
            .filter(|(_, def)| self.options.prune && def.source == *self.source);
        let undeclared: Vec<&Name> =
            ours.map(|(name, _)| name).filter(|name| !is_declared(name)).collect();
        self.calendars.retain(|name, _| !undeclared.contains(&name));
        for name in undeclared {
            let written = self.plan.changes.iter().filter_map(|change| match change {
                Change::Trigger(trigger) => Some(trigger),
                _ => None,
            });
            let triggers = self.staying_triggers().map(|entry| &entry.trigger).chain(written);
            if let Err(message) = check_unused(name, &self.calendars, triggers) {
                self.problems.add(FieldPath::default(), message);
            }
            self.plan.report(Action::Deleted, Kind::Calendar, name);
            self.plan.changes.push(Change::CalendarRemoved(name.clone()));
        }
    }

    fn prunes(&self, source: &Source, key: &Key, only: Option<&Matcher>) -> bool {
        source == self.source && (self.options.prune || only.is_some_and(|only| only.matches(key)))
    }
}
