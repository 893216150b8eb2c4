//! Holding a manifest to what the operator has granted its tenant.

use std::fmt::Display;

use tickcell_model::{
    Change, FieldPath, JobSpec, Limits,
    api::{Action, Kind},
};

use super::Planner;
use crate::quota::check_count;

impl Planner<'_> {
    pub(super) fn check_grants(&mut self, spec: &JobSpec, job: &FieldPath) {
        let granted = &self.state.account.tenant.settings;
        // A default that is above a ceiling is lowered to it, as the job has not asked for it.
        let (asked, most, default) = (spec.limits, granted.ceilings, Limits::default());
        let limits: [(_, _, &dyn ToString); 3] = [
            ("fuel", asked.fuel > most.fuel && asked.fuel != default.fuel, &most.fuel),
            ("memory", asked.memory > most.memory && asked.memory != default.memory, &most.memory),
            (
                "timeout",
                asked.timeout > most.timeout && asked.timeout != default.timeout,
                &most.timeout,
            ),
        ];
        for (key, _, most) in limits.into_iter().filter(|(_, is_over, _)| *is_over) {
            let message = format!(
                "the tenant's ceiling is {}; ask for less, or have the operator raise ceilings.{key}",
                most.to_string()
            );
            self.problems.add(job.join("limits").join(key), message);
        }
        for rule in spec
            .allow_http
            .iter()
            .filter(|rule| !granted.allow_http.iter().any(|own| own.covers(rule)))
        {
            self.problems.add(job.join("allow_http"), not_granted(rule));
        }
        for name in spec.mounts.iter().filter(|name| !granted.mounts.contains_key(name)) {
            let message = format!(
                "the tenant is granted no folder named {:?}; have the operator add it to the tenant's mounts",
                name.as_str()
            );
            self.problems.add(job.join("mounts"), message);
        }
    }

    pub(super) fn check_quotas(&mut self) {
        let (state, quotas) = (self.state, self.state.quotas());
        let more = |kind| -> isize {
            let changes = self.plan.report.changes.iter().filter(|change| change.kind == kind);
            changes
                .map(|change| {
                    isize::from(change.action == Action::Created)
                        - isize::from(change.action == Action::Deleted)
                })
                .sum()
        };
        let deleted = self.plan.deleted_jobs.iter().flat_map(|job| {
            let rest = state.trigger_keys_of(job).filter(|it| !self.outgoing_triggers.contains(it));
            rest.cloned().map(Change::TriggerRemoved).chain([Change::JobRemoved(job.clone())])
        });
        let growth = self.plan.changes.iter().map(|change| state.growth(change));
        let growth = growth.chain(deleted.map(|change| state.growth(&change))).sum();
        let checks = [
            check_count("jobs", quotas.jobs, state.jobs.len(), more(Kind::Job)),
            check_count("triggers", quotas.triggers, state.triggers.len(), more(Kind::Trigger)),
            check_count("calendars", quotas.calendars, state.calendars.len(), more(Kind::Calendar)),
            state.check_growth(growth),
        ];
        for message in checks.into_iter().filter_map(Result::err) {
            self.problems.add(FieldPath::default(), message);
        }
    }
}

pub(super) fn not_granted(rule: impl Display) -> String {
    format!("the tenant is not granted {rule}; have the operator add it to the tenant's allow_http")
}
