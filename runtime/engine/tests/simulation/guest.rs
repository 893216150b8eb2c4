//! A live run of a job that adds one to `count`, and moves `cursor` on at each checkpoint.

use serde_json::json;
use tickcell_model::{
    DataWrite, Instruction, Outcome, RunData, RunReport, RunRequest, Timestamp, Value,
};

use crate::dice::Dice;

pub(crate) struct Guest {
    pub(crate) data: RunData,
    pub(crate) is_on_pool: bool,
    pub(crate) was_told_to_stop: bool,
    /// It is kept until it is stored.
    pub(crate) report: Option<RunReport>,
}

impl Guest {
    pub(crate) fn new(request: &RunRequest) -> Self {
        Self {
            data: RunData::new(request.data.clone(), request.firing.overlay.clone()),
            is_on_pool: request.job.settings.pool().is_some(),
            was_told_to_stop: false,
            report: None,
        }
    }

    pub(crate) fn move_cursor(&mut self, dice: &mut Dice) -> Vec<DataWrite> {
        self.data.set("cursor".into(), json!(dice.number(0..=u64::MAX))).unwrap();
        self.data.writes()
    }

    /// It reports its writes with any outcome, and may ignore having been told to stop.
    pub(crate) fn end(&mut self, now: Timestamp, dice: &mut Dice) {
        let outcome = match dice.any(Outcome::ALL.into_iter().filter(|it| *it != Outcome::Skipped))
        {
            _ if self.was_told_to_stop && dice.one_in(2) => Outcome::Interrupted,
            Some(outcome) if dice.one_in(2) => outcome,
            _ => Outcome::Succeeded,
        };
        let instruction = match dice.number(0..=39) {
            0..3 => Some(Instruction::RefireNow),
            3..6 => Some(Instruction::RetryAfter(dice.seconds(0..=30))),
            6 | 7 => Some(Instruction::NoRetry),
            8 => Some(Instruction::UnscheduleTrigger),
            9 => Some(Instruction::UnscheduleAll),
            _ => None,
        };
        self.end_with(RunReport {
            instruction: instruction.filter(|_| outcome.is_fault()),
            has_crashed: outcome == Outcome::Lost && self.is_on_pool,
            ..RunReport::new(outcome, None, now)
        });
    }

    pub(crate) fn end_with(&mut self, report: RunReport) {
        let count = self.data.get("count").and_then(Value::as_u64).unwrap();
        self.data.set("count".into(), json!(count + 1)).unwrap();
        self.report = Some(RunReport { writes: self.data.writes(), ..report });
    }
}
