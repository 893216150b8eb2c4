//! One row of `xxl_job_info` as a job.

use tickcell_model::{
    Cron, DstGap, JobSpec, Key, Limits, Misfire, Overlap, Retry, Route, RunOn, Shards, TimeSpan,
    Timestamp, TriggerSpec, Zone, shorten,
};

use super::table::Row;
use crate::value::number;

const MISFIRE_THRESHOLD: TimeSpan = TimeSpan::from_secs(5);
/// Every run has a timeout here, and xxl-job's default is none.
pub(super) const NO_TIMEOUT: TimeSpan = TimeSpan::from_secs(86_400);
const BROADCAST: &str = "SHARDING_BROADCAST";

impl Row {
    pub(super) fn text(&self, column: &str) -> Result<&str, String> {
        self.get(column)
            .map(str::trim)
            .ok_or_else(|| format!("the column {column} is missing; export all columns"))
    }

    /// An empty one is 0.
    pub(super) fn number(&self, column: &str) -> Result<u32, String> {
        match self.text(column)? {
            "" | "false" => Ok(0),
            "true" => Ok(1),
            text => number(text, "a whole number").map_err(|why| format!("{column}: {why}")),
        }
    }

    /// An empty one is the first.
    fn choice<T: Copy>(&self, column: &str, choices: &[(&str, T)]) -> Result<T, String> {
        let word = self.text(column)?;
        let found =
            choices.iter().find(|(name, _)| word.is_empty() || name.eq_ignore_ascii_case(word));
        found.map(|(_, value)| *value).ok_or_else(|| {
            let names = Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
            format!("{column} is {:?}, and not one of {names}", shorten(word, 80))
        })
    }

    pub(super) fn job(&self, key: &Key) -> Result<JobSpec, String> {
        let (group, name) = key.parts();
        let route = self.choice(
            "executor_route_strategy",
            &[
                ("FIRST", Route::First),
                ("LAST", Route::Last),
                ("ROUND", Route::RoundRobin),
                ("RANDOM", Route::Random),
                ("CONSISTENT_HASH", Route::ConsistentHash),
                ("LEAST_FREQUENTLY_USED", Route::LeastFrequent),
                ("LEAST_RECENTLY_USED", Route::LeastRecent),
                ("FAILOVER", Route::Failover),
                ("BUSYOVER", Route::BusyOver),
                (BROADCAST, Route::default()),
            ],
        )?;
        let is_broadcast = self.text("executor_route_strategy")?.eq_ignore_ascii_case(BROADCAST);
        let overlap = self.choice(
            "executor_block_strategy",
            &[
                ("SERIAL_EXECUTION", Overlap::Wait),
                ("DISCARD_LATER", Overlap::Skip),
                ("COVER_EARLY", Overlap::Replace),
            ],
        )?;
        let timeout = match self.number("executor_timeout")? {
            0 => NO_TIMEOUT,
            seconds => TimeSpan::from_secs(seconds.into()),
        };
        let (retries, at_once) = (self.number("executor_fail_retry_count")?, TimeSpan::default());
        Ok(JobSpec {
            group: group.clone(),
            description: self.text("job_desc")?.into(),
            handler: Some(self.text("executor_handler")?.into()),
            param: self
                .text("executor_param")
                .and(Ok(self.get("executor_param").unwrap_or_default()))?
                .into(),
            run_on: Some(RunOn { pool: group, route }),
            shards: if is_broadcast { Shards::All } else { Shards::default() },
            overlap,
            limits: Limits { timeout, ..Limits::default() },
            retry: (retries > 0).then_some(Retry {
                attempts: retries.saturating_add(1),
                backoff: at_once,
                max_backoff: at_once,
            }),
            // xxl-job takes a lost run as a failure, which it repeats only with a retry.
            recover: retries > 0,
            ..JobSpec::new(name, None)
        })
    }

    /// With a note, if it has a schedule that cannot be carried over.
    pub(super) fn trigger(
        &self,
        zone: &Zone,
    ) -> Result<(Option<TriggerSpec>, Option<String>), String> {
        // Before version 2.3, there was only cron, and no choice about misfires.
        let (kind, rule, misfire) = match self.get("job_cron") {
            Some(cron) => ("CRON".into(), cron.trim(), Misfire::Skip),
            None => (
                self.text("schedule_type")?.to_ascii_uppercase(),
                self.text("schedule_conf")?,
                self.choice(
                    "misfire_strategy",
                    &[("DO_NOTHING", Misfire::Skip), ("FIRE_ONCE_NOW", Misfire::FireOnce)],
                )?,
            ),
        };
        let trigger = TriggerSpec {
            paused: self.number("trigger_status")? == 0,
            misfire,
            misfire_threshold: Some(MISFIRE_THRESHOLD),
            ..TriggerSpec::default()
        };
        let seconds =
            || self.number("schedule_conf").map(|it| Some(TimeSpan::from_secs(it.into())));
        let trigger = match &*kind {
            "" | "NONE" => return Ok((None, None)),
            "CRON" => {
                let cron = match rule.parse::<Cron>() {
                    Err(why) if trigger.paused => {
                        return Ok((
                            None,
                            Some(format!("it was stopped, and has no trigger: {why}")),
                        ));
                    }
                    cron => cron.map_err(|why| why.to_string())?,
                };
                TriggerSpec {
                    cron: Some(cron),
                    zone: Some(zone.clone()),
                    dst_gap: DstGap::Skip,
                    ..trigger
                }
            }
            "FIX_RATE" => TriggerSpec { every: seconds()?, ..trigger },
            "FIX_DELAY" => TriggerSpec { fixed_delay: seconds()?, ..trigger },
            other => {
                return Err(format!(
                    "schedule_type is {:?}, and not one of NONE, CRON, FIX_RATE",
                    shorten(other, 80)
                ));
            }
        };
        if trigger
            .schedule()
            .map_err(|problem| problem.message)?
            .ever_fires(Timestamp::from_seconds(0))
        {
            return Ok((Some(trigger), None));
        }
        Ok((
            None,
            Some(format!("{rule:?} names no time that will come, so the job has no trigger")),
        ))
    }
}
