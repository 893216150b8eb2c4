//! Forgetting what is of no more use.

use std::time::Duration;

use tickcell_model::{Change, Key, Timestamp};

use crate::{Engine, entry::TriggerEntry};

/// How long a repeated request is known to be one: a key, or a one-shot that has fired.
const REPEAT_WINDOW: Duration = Duration::from_secs(24 * 3600);
/// Bounds the time that one step takes.
const TRIGGERS_PER_STEP: usize = 2000;

impl Engine {
    /// Takes one step, from the trigger `cursor`. Returns the cursor for the next, if any.
    pub fn tidy(&mut self, cursor: Option<Key>, now: Timestamp) -> Option<Key> {
        if cursor.is_none() {
            self.remove_unused_code(now);
            self.forget_keys(now);
        }
        let mut rest = self.state.triggers.values_from(cursor.as_ref().map_or("", Key::as_str));
        let entries: Vec<_> = rest.by_ref().take(TRIGGERS_PER_STEP).collect();
        let next = rest.map(|entry| entry.trigger.key.clone()).next();
        let expired = entries.iter().filter(|entry| Self::has_expired(entry, now));
        let jobs = Vec::from_iter(expired.map(|entry| entry.trigger.job.clone()));
        let spent = entries.into_iter().filter(|entry| {
            let last_active = entry.progress.consumed.max(Some(entry.progress.created));
            !entry.trigger.source.is_a_manifest()
                && last_active.is_some_and(|time| now.since(time) > REPEAT_WINDOW)
                && self.state.is_finished(entry, now)
        });
        for key in spent.map(|entry| entry.trigger.key.clone()).collect::<Vec<_>>() {
            self.record(Change::TriggerRemoved(key));
        }
        jobs.iter().for_each(|job| self.settle(job, None, now));
        next
    }

    /// An `after` trigger has no turn of its own, so nothing else notices its `end` pass.
    fn has_expired(TriggerEntry { trigger, progress, .. }: &TriggerEntry, now: Timestamp) -> bool {
        trigger.settings.after.is_some()
            && trigger.schedule().end.is_some_and(|end| (progress.created..now).contains(&end))
    }

    fn forget_keys(&mut self, now: Timestamp) {
        let old = self
            .state
            .keyed_firings
            .iter()
            .filter(|(_, keyed)| now.since(keyed.at) > REPEAT_WINDOW);
        for key in old.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.record(Change::KeyedFiring(key, None));
        }
    }
}
