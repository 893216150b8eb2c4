//! What operators and guests ask of the engine.

use std::collections::BTreeMap;

use serde_json::json;
use tickcell_engine::Engine;
use tickcell_model::{
    DataWrite, JobDataMap, Key, Pattern, Refusal, Run, RunId, Source, TenantDef, TenantState,
    Timestamp,
    api::{Backfill, Pausable},
};

use crate::{
    dice::Dice,
    manifest::{Manifest, any_job},
    model::Model,
    trigger::{Trigger, any_trigger},
};

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Apply(Manifest),
    /// As a job does for itself.
    AddTrigger(Trigger),
    DeleteTrigger(Key),
    DeleteJob(Key),
    Clear,
    Pause(Pausable, Key, bool),
    PauseGroup(Pausable, &'static str, bool),
    Suspend(bool),
    Fire(Key),
    Backfill(Key, Backfill),
    /// With the last run of each shard.
    Retry(Vec<Run>),
    InterruptJob(Key),
    InterruptRun(RunId),
    SetCursor(Key, u64),
    Checkpoint(RunId, Vec<DataWrite>),
    Tidy,
}

impl Command {
    /// It may well name what does not exist, or ask for what cannot be done.
    pub(crate) fn random(model: &Model, now: Timestamp, dice: &mut Dice) -> Self {
        let (job, trigger, pauses) = (any_job(dice), any_trigger(dice), dice.one_in(3));
        let what = dice.pick([Pausable::Job, Pausable::Trigger]);
        let newest = model.history.keys().next_back().map_or(0, |run| run.0);
        let run = RunId(dice.number(newest.saturating_sub(4)..=newest + 3));
        match dice.number(0..=99) {
            0..30 => Self::Apply(Manifest::random(model, now, dice)),
            30..34 => Self::AddTrigger(Trigger::random(job, now, dice)),
            34..38 => Self::DeleteTrigger(trigger),
            38..41 => Self::DeleteJob(job),
            41 if dice.one_in(4) => Self::Clear,
            41..52 => Self::Pause(Pausable::Job, job, pauses),
            52..62 => Self::Pause(Pausable::Trigger, trigger, pauses),
            62..66 => Self::PauseGroup(what, dice.pick(["x", "y"]), pauses),
            66..70 => Self::Suspend(dice.one_in(6)),
            70..78 => Self::Fire(job),
            78..81 => {
                Self::Backfill(trigger, Backfill { from: now - dice.seconds(0..=60), to: None })
            }
            81..86 => Self::Retry(last_runs_beside(run, model)),
            86..90 => Self::InterruptJob(job),
            90..95 => Self::InterruptRun(run),
            95..98 => Self::SetCursor(job, dice.number(0..=u64::MAX)),
            _ => Self::Tidy,
        }
    }

    pub(crate) fn carry_out(self, engine: &mut Engine, now: Timestamp) -> Result<(), Refusal> {
        match self {
            Self::Apply(manifest) => drop(engine.apply(manifest.submission()?, now)?),
            Self::AddTrigger(trigger) => {
                engine.add_own_trigger(Source::of_guest("job"), trigger.spec(), now)?;
            }
            Self::DeleteTrigger(trigger) => engine.delete_trigger(&trigger, now)?,
            Self::DeleteJob(job) => engine.delete_job(&job, now)?,
            Self::Clear => engine.clear(now),
            Self::Pause(what, key, paused) => drop(engine.set_paused(what, &key, paused, now)?),
            Self::PauseGroup(what, group, paused) => {
                engine.set_groups_paused(what, &Pattern::Equals(group.into()), paused, now);
            }
            Self::Suspend(suspended) => {
                let state = if suspended { TenantState::Suspended } else { TenantState::Active };
                engine.set_tenant(TenantDef { state, ..(*engine.account().tenant).clone() });
            }
            Self::Fire(job) => {
                let data = JobDataMap::new(vec![("manual".into(), json!(true))])?;
                engine.fire(&job, data.into(), now)?;
            }
            Self::Backfill(trigger, range) => drop(engine.backfill(&trigger, range, now)?),
            Self::Retry(last_runs) => drop(engine.retry(&last_runs, now)?),
            Self::InterruptJob(job) => drop(engine.interrupt_job(&job, now)?),
            Self::InterruptRun(run) => engine.interrupt_run(run)?,
            Self::SetCursor(job, cursor) => {
                engine.edit_data(&job, [("cursor".into(), json!(cursor))])?;
            }
            Self::Checkpoint(run, writes) => engine.checkpoint(run, &writes)?,
            Self::Tidy => assert_eq!(engine.tidy(None, now), None),
        }
        Ok(())
    }
}

/// The last run of each shard of the firing that `run` belongs to.
fn last_runs_beside(run: RunId, model: &Model) -> Vec<Run> {
    let firing = model.history.get(&run).map(|run| run.firing);
    let runs = model.history.values().filter(|run| Some(run.firing) == firing);
    let by_shard = runs.map(|run| (run.shard.map_or(0, |shard| shard.index), Run::clone(run)));
    BTreeMap::from_iter(by_shard).into_values().collect()
}
