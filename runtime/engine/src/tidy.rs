//! Forgetting what is of no more use.

use std::{
    ops::Bound::{Excluded, Unbounded},
    time::Duration,
};

use tickcell_model::{Change, Key, Timestamp};

use crate::Engine;

/// How long a repeated request is known to be one: a key, or a one-shot that has fired.
const REPEAT_WINDOW: Duration = Duration::from_secs(24 * 3600);
/// Bounds the time that one step takes.
const TRIGGERS_PER_STEP: usize = 2000;

impl Engine {
    /// Takes one step, from the trigger after `cursor`. Returns the cursor for the next, if any.
    pub fn tidy(&mut self, cursor: Option<Key>, now: Timestamp) -> Option<Key> {
        if cursor.is_none() {
            self.remove_unused_code(now);
            self.forget_keys(now);
        }
        let rest = self.state.triggers.range((cursor.map_or(Unbounded, Excluded), Unbounded));
        let entries: Vec<_> = rest.map(|(_, entry)| entry).take(TRIGGERS_PER_STEP).collect();
        let next = entries.get(TRIGGERS_PER_STEP - 1).map(|entry| entry.trigger.key.clone());
        let spent = entries.into_iter().filter(|entry| {
            let last_active = entry.progress.consumed.max(Some(entry.progress.created));
            !entry.trigger.source.is_a_manifest()
                && last_active.is_some_and(|time| now.since(time) > REPEAT_WINDOW)
                && self.state.is_finished(entry, now)
        });
        for key in spent.map(|entry| entry.trigger.key.clone()).collect::<Vec<_>>() {
            self.record(Change::TriggerRemoved(key));
        }
        next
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
