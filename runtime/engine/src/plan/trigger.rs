use std::sync::Arc;

use tickcell_model::{
    Change, Declarations, DeclaredTrigger, Pause, Progress, Reason, Schedule, Skipped, Stretch,
    Trigger,
    api::{Action, Kind},
};

use super::{Planner, Stored};
use crate::{
    entry::TriggerEntry,
    pause::{holds, skip_reason, with_its_group},
};

impl Planner<'_> {
    /// `old` is the trigger whose progress this one goes on from.
    pub(super) fn trigger(
        &mut self,
        new: &DeclaredTrigger,
        old: Option<&TriggerEntry>,
        has_finished: bool,
    ) {
        let DeclaredTrigger { key, job, spec, .. } = new;
        let stored = self.state.triggers.get(key).map(|entry| &entry.trigger);
        if let Some(Trigger { job: owner, template, .. }) =
            stored.filter(|t| t.job != *job && t.source != *self.source)
        {
            let source = &template.source;
            let message = format!(
                "the trigger {key} belongs to the job {owner}, from {source}; choose another name"
            );
            return self.problems.add(new.path().join("name"), message);
        }
        let stored =
            Stored::compare(stored.map(|t| (&t.source, (&t.job, t.spec()))), (job, spec.clone()));
        if self.problems.is_full()
            || !self.writes(Kind::Trigger, key.as_str(), stored, || new.path())
        {
            return;
        }
        if let Some(followed) = &spec.after {
            self.check_job(followed, || new.path().join("after"));
        }
        let whole = match new.new_schedule_among(&self.calendars, self.now) {
            Ok(whole) => whole,
            Err(problem) => return self.problems.add(problem.path, problem.message),
        };
        let templates = &mut self.templates.1;
        let trigger = Trigger::new(key.clone(), job.clone(), self.source, spec.clone(), templates);
        let (mut progress, paused) = match old {
            Some(old) => self.carry_over(old, &trigger, &whole),
            None => {
                let is_held = holds(&self.state.paused_groups.triggers, new.key.group());
                let own = spec.paused.then(|| self.pause.clone());
                (
                    Progress::begin(&whole, self.now),
                    own.or(is_held.then(|| with_its_group(self.now))),
                )
            }
        };
        if has_finished {
            progress.stop();
        }
        self.outgoing_triggers.insert(new.key.clone());
        self.plan.changes.push(Change::Trigger(trigger.clone()));
        self.set_trigger_state(TriggerEntry { trigger, progress, paused });
    }

    pub(super) fn set_trigger_state(&mut self, new: TriggerEntry) {
        let is_finished = |entry| self.state.is_finished(entry, self.now);
        if let Some(old) = self.state.triggers.get(&new.trigger.key)
            && (old.trigger.job != new.trigger.job || is_finished(&new) && !is_finished(old))
        {
            self.plan.jobs_that_lost_triggers.insert(old.trigger.job.clone());
        }
        self.plan.changes.push(new.into_change());
    }

    pub(super) fn delete_trigger(&mut self, trigger: &Trigger) {
        if self.outgoing_triggers.insert(trigger.key.clone()) {
            self.plan.report(Action::Deleted, Kind::Trigger, &trigger.key);
            self.plan.changes.push(Change::TriggerRemoved(trigger.key.clone()));
            self.plan.jobs_that_lost_triggers.insert(trigger.job.clone());
        }
    }

    /// The stored triggers that the plan leaves as they are.
    pub(super) fn staying_triggers(&self) -> impl Iterator<Item = &TriggerEntry> {
        self.state.triggers.values().filter(|entry| {
            !self.outgoing_triggers.contains(&entry.trigger.key)
                && !self.plan.deleted_jobs.contains(&entry.trigger.job)
        })
    }

    pub(super) fn check_chains(&mut self, declarations: &Declarations) {
        if declarations.all_triggers().any(|trigger| trigger.spec.after.is_some()) {
            let mut problems = std::mem::take(&mut self.problems);
            let triggers = self.staying_triggers().map(|entry| &entry.trigger);
            let links = triggers
                .filter_map(|trigger| Some((trigger.settings.after.as_ref()?, &trigger.job)));
            declarations.check_chains(links, &mut problems);
            self.problems = problems;
        }
    }

    /// The progress and the pause of a trigger whose definition changes.
    fn carry_over(
        &mut self,
        old: &TriggerEntry,
        new: &Trigger,
        whole: &Schedule,
    ) -> (Progress, Option<Arc<Pause>>) {
        let (was, now, mut progress) = (&old.trigger, self.now, old.progress.clone());
        let paused = match (was.settings.paused, new.settings.paused) {
            (false, true) => old.paused.clone().or(Some(self.pause.clone())),
            (true, false) => None,
            _ => old.paused.clone(),
        };
        let mut skip = |skipped: Option<Skipped>, reason| {
            self.plan.skips.extend(skipped.map(|skipped| (was.clone(), skipped, reason)));
        };
        let rhythm = |s: &Schedule| (s.rule.clone(), s.start, s.start_after);
        if rhythm(&was.schedule()) != rhythm(whole) {
            skip(
                progress.skip_through(&self.state.schedule(was), now),
                Reason::Rescheduled.because("its schedule was changed"),
            );
            progress.restart(whole, now);
            return (progress, paused);
        }
        if self.state.schedule(was) != *whole {
            progress.amend(whole, now);
        }
        if let (Some(pause), None) = (&old.paused, &paused) {
            skip(
                progress.resume(
                    whole,
                    new.settings.misfire,
                    Stretch { first: pause.since, last: now },
                ),
                skip_reason("trigger", pause),
            );
        }
        // Under a new key, no firing's end would ever begin its delay.
        if new.settings.fixed_delay.is_some() && !self.state.is_firing(new) {
            progress.begin_delay(whole, now);
        }
        (progress, paused)
    }
}
