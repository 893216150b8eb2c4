use tickcell_model::{Change, Declarations, FieldPath, Name, api::Kind};

use super::{Planner, Stored};
use crate::state::schedule_among;

impl Planner<'_> {
    pub(super) fn declare_calendars(&mut self, declarations: &Declarations) {
        let stored = &self.state.calendars;
        self.calendars =
            declarations.calendars_over(stored.clone(), self.source, &mut self.problems);
        for (index, spec) in declarations.calendars.iter().enumerate() {
            let (name, old) = (&spec.name, stored.get(&spec.name));
            let comparison = Stored::compare(old.map(|old| (&old.source, &old.spec)), spec);
            if self.writes(Kind::Calendar, name.as_str(), comparison, || {
                FieldPath::of("calendar").join(index)
            }) {
                self.plan.changes.push(Change::Calendar(self.calendars[name].clone()));
                self.changed_calendars.extend(old.map(|_| name.clone()));
            } else {
                self.calendars.extend(old.map(|old| (name.clone(), old.clone())));
            }
        }
    }

    /// Finds the next time again for each other trigger whose calendar, or a base of it, changes.
    pub(super) fn follow_changed_calendars(&mut self, declarations: &Declarations) {
        if self.changed_calendars.is_empty() || !self.problems.is_empty() {
            return;
        }
        let affected = self.staying_triggers().filter_map(|entry| {
            Some((
                self.changed_link(entry.trigger.settings.calendar.as_ref()?)?.clone(),
                entry.clone(),
            ))
        });
        for (cause, mut entry) in affected.collect::<Vec<_>>() {
            let trigger = entry.trigger.clone();
            let schedule = schedule_among(&trigger, &self.calendars);
            if entry.progress.next.is_some()
                && !schedule.is_one_shot()
                && !schedule.ever_fires(self.now)
            {
                let index =
                    declarations.calendars.iter().position(|spec| spec.name == cause).unwrap_or(0);
                let message = format!(
                    "with this the trigger {} never fires; change or delete it first",
                    trigger.key
                );
                return self.problems.add(FieldPath::of("calendar").join(index), message);
            }
            entry.progress.amend(&schedule, self.now);
            self.set_trigger_state(entry);
        }
    }

    fn changed_link<'a>(&'a self, name: &'a Name) -> Option<&'a Name> {
        let chain =
            std::iter::successors(Some(name), |name| self.calendars.get(*name)?.spec.base.as_ref());
        chain.take(self.calendars.len()).find(|name| self.changed_calendars.contains(*name))
    }
}
