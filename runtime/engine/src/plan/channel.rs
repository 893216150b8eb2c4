use std::{collections::BTreeSet, sync::Arc};

use tickcell_model::{
    Change, Channel, ChannelSpec, Declarations, FieldPath, JobSpec, Key, Name,
    api::{Action, Kind},
};

use super::{Planner, Stored};
use crate::channel::{in_use, no_channel};

/// Each may hold a thousand alerts in memory.
const MAX_CHANNELS: usize = 50;

impl Planner<'_> {
    pub(super) fn declare_channels(&mut self, declarations: &Declarations) {
        let stored = &self.state.channels;
        self.channels = stored.keys().cloned().collect();
        for (index, spec) in declarations.channels.iter().enumerate() {
            let (name, path) = (&spec.name, FieldPath::of("channel").join(index));
            self.check_destination(spec, &path);
            if self.channels.insert(name.clone()) && self.channels.len() > MAX_CHANNELS {
                let message = format!("a tenant has at most {MAX_CHANNELS} channels; delete some");
                return self.problems.add(path, message);
            }
            let old = Stored::compare(stored.get(name).map(|old| (&old.source, &old.spec)), spec);
            if self.writes(Kind::Channel, name.as_str(), old, || path) {
                let channel =
                    Channel { source: self.source.clone(), spec: spec.clone(), delivery: None };
                self.plan.changes.push(Change::Channel(name.clone(), Some(Arc::new(channel))));
            }
        }
    }

    pub(super) fn check_channels(&mut self, job: &JobSpec, path: &FieldPath) {
        for name in job.alert.iter().flat_map(|alert| &alert.to) {
            if !self.channels.contains(name) && !self.problems.is_full() {
                let message = no_channel(name, self.channels.iter());
                self.problems.add(path.join("alert").join("to"), message);
            }
        }
    }

    pub(super) fn prune_channels(&mut self, declarations: &Declarations) {
        let declared: BTreeSet<&Name> = declarations.channels.iter().map(|it| &it.name).collect();
        let undeclared = self.state.channels.iter().filter(|(name, channel)| {
            self.options.prune && channel.source == *self.source && !declared.contains(name)
        });
        for (name, _) in undeclared {
            let stays = |job: &&Key| {
                !self.declared_jobs.contains(*job) && !self.plan.deleted_jobs.contains(*job)
            };
            let declared = declarations
                .jobs
                .iter()
                .filter(|job| job.spec.alert.as_ref().is_some_and(|alert| alert.to.contains(name)));
            let stored = self.state.users_of_channel(name).filter(stays);
            if let Some(job) = declared.map(|job| &job.key).chain(stored).next() {
                self.problems.add(FieldPath::default(), in_use(name, job));
            }
            self.plan.report(Action::Deleted, Kind::Channel, name);
            self.plan.changes.extend(self.state.removal_of_channel(name));
        }
    }

    /// Each delivery is checked too, since a grant may be taken away.
    fn check_destination(&mut self, spec: &ChannelSpec, path: &FieldPath) {
        let granted = &self.state.account.tenant.settings;
        if let Err(message) = spec.email.iter().try_for_each(|to| granted.check_recipient(to)) {
            self.problems.add(path.join("email"), message);
        }
        if let Some(origin) = spec.webhook.as_ref().map(|webhook| &webhook.origin)
            && !granted.allow_http.iter().any(|rule| rule.allows(origin))
        {
            self.problems.add(path.join("webhook"), super::grants::not_granted(origin));
        }
    }
}
