//! A firing that is split into several runs.

use std::borrow::Borrow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{MAX_DATA_SIZE, Outcome, Run, RunState, Value, data::json_size};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Counts from 0.
    pub index: u32,
    pub count: u32,
}

impl Shard {
    /// What a firing that is not split counts as.
    pub const ONLY: Self = Self { index: 0, count: 1 };
}

impl Run {
    /// How a firing has ended, by the last run of each of its shards, in their order. That is the
    /// first that failed, or else the first without success, or else the latest, with the results
    /// of all in a list.
    pub fn join(shards: &[impl Borrow<Self>]) -> Option<Self> {
        let shards = || shards.iter().map(Borrow::borrow);
        let has_failed = |run: &&Self| run.state.outcome().is_some_and(Outcome::is_failure);
        let telling = (shards().find(has_failed))
            .or_else(|| shards().find(|run| !run.succeeded()))
            .or_else(|| shards().max_by_key(|run| (run.finished_at, run.id)))?;
        let Some(Shard { index, count }) = telling.shard else { return Some(telling.clone()) };

        let mut joined = Self {
            result: shards().map(|run| run.result.clone()).collect(),
            error: telling.error.as_ref().map(|why| format!("shard {index} of {count}: {why}")),
            started_at: shards().filter_map(|run| run.started_at).min(),
            finished_at: shards().filter_map(|run| run.finished_at).max(),
            ..telling.clone()
        };
        if json_size(&joined.result) > MAX_DATA_SIZE.bytes() {
            joined.result = Value::Null;
            if joined.succeeded() {
                joined.state = RunState::Ended(Outcome::Failed);
                joined.error = Some(format!(
                    "the shards' results are limited to {MAX_DATA_SIZE} together; return less"
                ));
            }
        }
        Some(joined)
    }
}
