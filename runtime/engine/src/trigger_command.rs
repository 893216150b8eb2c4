//! What can be done with one trigger.

use std::sync::Arc;

use tickcell_model::{
    Change, Key, Manifest, Refusal, Rule, Source, Stretch, Timestamp, TriggerSpec, api::Backfill,
};

use crate::{Engine, Submission, overlap::MAX_QUEUED_FIRINGS, weight};

impl Engine {
    /// Adds a trigger that names its job, or replaces one that `source` itself has added. One with
    /// no name is always a new one. Returns its key.
    pub fn add_own_trigger(
        &mut self,
        source: Source,
        mut spec: TriggerSpec,
        now: Timestamp,
    ) -> Result<Key, Refusal> {
        if let Some(job) = &spec.job {
            self.job_entry(job)?;
        }
        if spec.name.is_none() {
            spec.name = format!("once-{}", self.new_firing_id(now)).parse().ok();
        }
        let declarations = Manifest { triggers: vec![spec], ..Manifest::default() }.validate()?;
        let key = declarations.triggers[0].key.clone();
        if let Some(entry) =
            self.state.triggers.get(&key).filter(|old| old.trigger.source != source)
        {
            let owner = &entry.trigger.source;
            return Err(Refusal::Conflict(format!(
                "the trigger {key} comes from {owner}; choose another name"
            )));
        }
        let (files, options, keeps_triggers) = Default::default();
        self.apply(Submission { source, declarations, files, options, keeps_triggers }, now)?;
        Ok(key)
    }

    /// Its unfinished firings go on.
    pub fn delete_trigger(&mut self, key: &Key, now: Timestamp) -> Result<(), Refusal> {
        let job = self.trigger_entry(key)?.trigger.job.clone();
        self.record(Change::TriggerRemoved(key.clone()));
        self.settle(&job, None, now);
        Ok(())
    }

    /// Fires a trigger for each of its times in a past range, whether or not they have fired
    /// before. They wait in line under any overlap policy. Returns the times.
    pub fn backfill(
        &mut self,
        key: &Key,
        Backfill { from, to }: Backfill,
        now: Timestamp,
    ) -> Result<Vec<Timestamp>, Refusal> {
        let entry = self.trigger_entry(key)?.clone();
        let schedule = self.state.schedule(&entry.trigger);
        if matches!(schedule.rule, Rule::FixedDelay(_) | Rule::OnDemand) {
            return Err(Refusal::invalid(format!(
                "{key} has no times of its own; fire its job instead"
            )));
        }
        let to = to.unwrap_or(now);
        if to < from || now < to {
            return Err(Refusal::invalid(
                "a backfill runs from an earlier time to a later one, which has passed",
            ));
        }
        // The times from the next one on are still the trigger's own to fire.
        let last = entry.progress.next.map_or(to, |next| to.min(next.just_before()));
        let times = entry.progress.times_within(&schedule, Stretch { first: from, last });
        let times: Vec<Timestamp> = times.take(MAX_QUEUED_FIRINGS as usize + 1).collect();
        self.check_queue(&entry.trigger.job, times.len())?;
        let each = weight::firing(&self.firing_of(&entry.trigger, now, now));
        self.state.check_growth((each * times.len()) as isize).map_err(Refusal::Conflict)?;
        for &time in &times {
            let firing = self.firing_of(&entry.trigger, time, now);
            self.record(Change::Firing(Arc::new(firing)));
        }
        Ok(times)
    }
}
