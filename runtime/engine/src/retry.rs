//! Whether a firing runs again after a run that went wrong.

use std::{sync::Arc, time::Duration};

use tickcell_model::{
    Change, EventKind, Firing, FiringId, Instruction, Key, Outcome, Phase, Refusal, Retry, Run,
    Timestamp,
};

use crate::{Engine, entry::share_of};

/// After this many, a job that asks to refire is treated as if it had asked for nothing.
const MAX_REFIRES: u32 = 100;
/// For a job that asks to be retried, and has no `retry` to say how often.
const MAX_ASKED_ATTEMPTS: u32 = 10;

impl Engine {
    pub(crate) fn retry_or_end(
        &mut self,
        firing: &Firing,
        run: Run,
        asked: Option<Instruction>,
        now: Timestamp,
    ) {
        match asked {
            Some(Instruction::UnscheduleTrigger) => {
                let own = self.state.own_trigger(&firing.job, firing.trigger.as_ref());
                self.stop_triggers(own.iter().map(|entry| entry.trigger.key.clone()).collect());
            }
            Some(Instruction::UnscheduleAll) => {
                self.stop_triggers(self.state.trigger_keys_of(&firing.job).cloned().collect());
            }
            _ => {}
        }
        let may_retry =
            run.state.outcome().is_some_and(Outcome::is_fault) && !firing.is_interrupted();
        let retry = self.state.jobs[&firing.job].job.settings.retry;
        let Some(again) = may_retry.then(|| next_try(firing, retry, asked)).flatten() else {
            return self.end_firing(firing, run, now);
        };
        self.record_run(run, now);
        self.record(Change::Firing(Arc::new(Firing {
            recovering: false,
            crashes: 0,
            since: now,
            ..again
        })));
    }

    /// Gives a firing that has ended another attempt, with its job's present module. It takes the
    /// last run of each shard, and repeats only those that did not succeed.
    pub fn retry(&mut self, last_runs: &[Run], now: Timestamp) -> Result<FiringId, Refusal> {
        let last = last_runs.iter().max_by_key(|run| (!run.succeeded(), run.attempt));
        let last = last.ok_or_else(|| Refusal::NotFound("its history is gone".into()))?;
        self.check_manual_firing(&last.job)?;
        if self.is_unfinished(last.firing) {
            return Err(Refusal::Conflict(format!("firing {} has not ended yet", last.firing)));
        }
        if last.succeeded() {
            let remedy = "fire the job to run it anew";
            return Err(Refusal::Conflict(format!(
                "its firing succeeded in run {}; {remedy}",
                last.id
            )));
        }
        let trigger = self.state.own_trigger(&last.job, last.trigger.as_ref());
        let overlay = trigger.map_or(&last.overlay, |entry| &entry.trigger.data).clone();
        let firing = Firing {
            id: last.firing,
            trigger: last.trigger.clone(),
            scheduled_at: last.scheduled_at,
            parent: last.parent.clone(),
            attempt: last.attempt + 1,
            ended_shards: last_runs
                .iter()
                .filter(|run| run.shard.is_some())
                .cloned()
                .map(Arc::new)
                .collect(),
            ..self.new_firing(&last.job, overlay, now)
        };
        self.record_within_quota(Change::Firing(Arc::new(firing)))?;
        Ok(last.firing)
    }

    /// They stay, finished, so that applying their manifest again does not bring them back.
    fn stop_triggers(&mut self, keys: Vec<Key>) {
        for key in keys {
            let Some(mut entry) = self.state.triggers.get(&key).cloned() else { continue };
            self.announce_trigger(EventKind::TriggerUnscheduled, &entry.trigger);
            entry.progress.stop();
            self.record(entry.into_change());
        }
    }
}

fn next_try(firing: &Firing, retry: Option<Retry>, asked: Option<Instruction>) -> Option<Firing> {
    let (wait, attempts) = match asked {
        Some(Instruction::RefireNow) if firing.refires < MAX_REFIRES => {
            let phase = Phase::Resuming(Duration::ZERO);
            return Some(Firing { refires: firing.refires + 1, phase, ..firing.clone() });
        }
        Some(Instruction::RetryAfter(wait)) => {
            (wait, retry.map_or(MAX_ASKED_ATTEMPTS, |retry| retry.attempts))
        }
        Some(Instruction::RefireNow) | None => (backoff(retry?, firing), retry?.attempts),
        Some(
            Instruction::NoRetry | Instruction::UnscheduleTrigger | Instruction::UnscheduleAll,
        ) => return None,
    };
    let (attempt, phase) = (firing.attempt + 1, Phase::Resuming(wait));
    (attempt <= attempts).then(|| Firing { attempt, phase, ..firing.clone() })
}

/// Doubles with each attempt, and is spread by up to a quarter, within `backoff..=max_backoff`.
fn backoff(retry: Retry, firing: &Firing) -> Duration {
    let (first, cap) = (retry.backoff.duration(), retry.max_backoff.duration());
    let doubled = first.saturating_mul(2u32.saturating_pow(firing.attempt - 1)).min(cap);
    let longest = doubled.saturating_add(doubled / 4).min(cap);
    let shortest = (longest / 5 * 4).max(first).min(longest);
    shortest + share_of(longest - shortest, (firing.id, firing.attempt))
}
