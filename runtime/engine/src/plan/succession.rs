//! Which stored trigger each declared one goes on from. An unnamed trigger's key changes with its
//! neighbours and its schedule, but its progress and its pause must not be lost by that.

use std::collections::{HashMap, HashSet};

use tickcell_model::{DeclaredTrigger, Key, api::IfExists};

use super::Planner;
use crate::entry::TriggerEntry;

impl<'a> Planner<'a> {
    /// Deletes the job's triggers that this source no longer declares, and returns the
    /// predecessor of each that it does.
    pub(super) fn succeed_triggers(
        &mut self,
        job: &Key,
        declared: &[&DeclaredTrigger],
    ) -> Vec<Option<&'a TriggerEntry>> {
        let same_key = |new: &DeclaredTrigger| self.state.triggers.get(&new.key);
        let mut found: Vec<_> = declared.iter().map(|new| same_key(new)).collect();
        if self.options.if_exists != IfExists::Replace {
            return found;
        }
        let is_kept = |(new, old): (&&DeclaredTrigger, &Option<&TriggerEntry>)| {
            old.filter(|old| old.trigger.schedule() == new.schedule).map(|_| new.key.clone())
        };
        let kept: HashSet<Key> = declared.iter().zip(&found).filter_map(is_kept).collect();
        let ours = self.state.triggers_of(job).filter(|old| old.trigger.source == *self.source);
        let mut unnamed = HashMap::new();
        for old in ours.filter(|old| !kept.contains(&old.trigger.key)).collect::<Vec<_>>() {
            if !self.declared_triggers.contains(&old.trigger.key) {
                self.delete_trigger(&old.trigger);
            }
            unnamed.extend(
                old.trigger
                    .settings
                    .name
                    .is_none()
                    .then(|| (old.trigger.spec().schedule_text(), old)),
            );
        }
        if unnamed.is_empty() {
            return found;
        }

        // The same schedule counts for more than the same key.
        let (mut taken, mut rest) = (HashSet::new(), Vec::new());
        for (index, new) in declared.iter().enumerate().filter(|(_, new)| !kept.contains(&new.key))
        {
            match unnamed.remove(&new.spec.schedule_text()) {
                Some(old) => {
                    taken.insert(&old.trigger.key);
                    found[index] = Some(old);
                }
                None => rest.push(index),
            }
        }
        for &index in &rest {
            found[index].take_if(|old| taken.contains(&old.trigger.key));
        }
        // If one is left on each side, its schedule was edited.
        if let ([index], [old]) = (&rest[..], &unnamed.into_values().collect::<Vec<_>>()[..])
            && declared[*index].spec.name.is_none()
        {
            found[*index].get_or_insert(old);
        }
        found
    }
}
