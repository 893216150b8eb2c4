//! Pausing and resuming. A trigger fires only while neither it nor its job is paused.

use std::{collections::BTreeSet, sync::Arc};

use tickcell_model::{
    Change, Event, EventKind, JobState, Key, Pattern, Pause, PausedGroups, Reason, Refusal,
    Stretch, Timestamp, Why,
    api::{GroupsChanged, Pausable},
};

use crate::{Engine, entry::TriggerEntry};

const ALL_GROUPS: &str = "*";
/// Past this many paused groups, one that has nothing in it yet is not remembered.
const MAX_HELD_GROUPS: usize = 10_000;

/// Whether what is added to `group` starts out paused.
pub(crate) fn holds(paused: &BTreeSet<String>, group: &str) -> bool {
    paused.contains(group) || paused.contains(ALL_GROUPS)
}

/// Of what is added to a paused group.
pub(crate) fn with_its_group(since: Timestamp) -> Arc<Pause> {
    Arc::new(Pause { since, by: "the pause of its group".into() })
}

pub(crate) fn skip_reason(what: &str, pause: &Pause) -> Why {
    Reason::Paused.because(format!("the {what} was paused by {}", pause.by))
}

impl Engine {
    pub(crate) fn pause_at(&self, since: Timestamp) -> Arc<Pause> {
        Arc::new(Pause { since, by: self.actor.as_deref().unwrap_or("a job").into() })
    }

    /// Returns whether that changed anything.
    pub fn set_paused(
        &mut self,
        what: Pausable,
        key: &Key,
        paused: bool,
        now: Timestamp,
    ) -> Result<bool, Refusal> {
        let was = match what {
            Pausable::Job => self.job_entry(key)?.paused.clone(),
            Pausable::Trigger => self.trigger_entry(key)?.paused.clone(),
        };
        if was.is_some() == paused {
            return Ok(false);
        }
        let paused = paused.then(|| self.pause_at(now));
        let (noun, triggers) = match what {
            Pausable::Job => {
                self.record(Change::JobState(
                    key.clone(),
                    JobState { paused, ..self.state.jobs[key].state() },
                ));
                ("job", self.state.trigger_keys_of(key).cloned().collect())
            }
            Pausable::Trigger => {
                self.record(
                    TriggerEntry { paused, ..self.state.triggers[key].clone() }.into_change(),
                );
                ("trigger", vec![key.clone()])
            }
        };
        if let Some(pause) = was {
            let (stretch, reason) =
                (Stretch { first: pause.since, last: now }, skip_reason(noun, &pause));
            triggers.iter().for_each(|trigger| self.skip_pause(trigger, stretch, &reason));
        }
        Ok(true)
    }

    /// Pauses or resumes all that is in the matching groups. A group stays paused for what is
    /// added to it later.
    pub fn set_groups_paused(
        &mut self,
        what: Pausable,
        pattern: &Pattern,
        paused: bool,
        now: Timestamp,
    ) -> GroupsChanged {
        let mut all_paused = self.state.paused_groups.clone();
        let PausedGroups { jobs, triggers } = &mut all_paused;
        let (held, keys, kinds): (_, Vec<&Key>, _) = match what {
            Pausable::Job => (
                jobs,
                self.state.jobs.keys().collect(),
                [EventKind::JobGroupResumed, EventKind::JobGroupPaused],
            ),
            Pausable::Trigger => (
                triggers,
                self.state.triggers.keys().collect(),
                [EventKind::TriggerGroupResumed, EventKind::TriggerGroupPaused],
            ),
        };
        // Once one group is let out of "all", the others have to be held by name.
        if !paused && held.remove(ALL_GROUPS) {
            held.extend(
                keys.iter()
                    .map(|key| key.group())
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .map(String::from),
            );
        }
        let keys: Vec<Key> =
            keys.into_iter().filter(|key| pattern.matches(key.group())).cloned().collect();
        let mut groups: BTreeSet<&str> = keys.iter().map(Key::group).collect();
        groups.extend(
            held.iter()
                .map(String::as_str)
                .filter(|name| *name != ALL_GROUPS && pattern.matches(name)),
        );
        if let Pattern::Equals(name) = pattern
            && held.len() < MAX_HELD_GROUPS
        {
            groups.insert(name);
        }
        let groups: Vec<String> = groups.into_iter().map(String::from).collect();
        match (paused, pattern) {
            (true, Pattern::Any) => *held = BTreeSet::from([ALL_GROUPS.into()]),
            (true, _) => held.extend(groups.iter().cloned()),
            (false, _) => held.retain(|name| !pattern.matches(name)),
        }
        self.record(Change::PausedGroups(all_paused));

        let changed =
            keys.iter().filter(|key| self.set_paused(what, key, paused, now) == Ok(true)).count();
        for group in &groups {
            self.announce(|at| Event {
                group: Some(group.clone()),
                ..Event::new(kinds[usize::from(paused)], at)
            });
        }
        GroupsChanged { groups, changed }
    }

    fn skip_pause(&mut self, key: &Key, pause: Stretch, reason: &Why) {
        let Some(mut entry) = self.state.triggers.get(key).cloned() else { return };
        let (trigger, before) = (entry.trigger.clone(), entry.progress.clone());
        let skipped =
            entry.progress.resume(&self.state.schedule(&trigger), trigger.settings.misfire, pause);
        if entry.progress != before {
            self.record_skipped(&trigger, skipped, reason, pause.last);
            self.record(entry.into_change());
            self.settle(&trigger.job, Some(key), pause.last);
        }
    }
}
