//! A plugin that vetoes a job's scheduled runs once it has failed too often in a row. A manual
//! firing still runs, and closes the breaker if it succeeds.

use std::collections::HashMap;

use serde::Deserialize;
use tickcell_sdk::{Event, Host, Outcome, Plugin, Result, Run};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    failures: u32,
}

struct Breaker {
    limit: u32,
    /// By tenant and job.
    failures: HashMap<(String, String), u32>,
}

#[tickcell_sdk::plugin]
impl Plugin for Breaker {
    type Config = Config;
    const EVENTS: Option<&[&str]> = Some(&["run_finished"]);

    fn initialize(_: &Host, config: Config) -> Result<Self> {
        Ok(Self { limit: config.failures, failures: HashMap::new() })
    }

    fn on_event(&mut self, _: &Host, event: &Event) -> Result {
        let Some(run) = &event.run else { return Ok(()) };
        match run.outcome {
            Some(Outcome::Succeeded) => drop(self.failures.remove(&key(run))),
            Some(Outcome::Skipped | Outcome::Interrupted) => {}
            _ => *self.failures.entry(key(run)).or_default() += 1,
        }
        Ok(())
    }

    fn veto(&mut self, _: &Host, run: &Run) -> Result<Option<String>> {
        let is_open = self.failures.get(&key(run)).is_some_and(|&count| count >= self.limit);
        let reason = || format!("it has failed {} times in a row", self.limit);
        Ok((is_open && run.trigger.is_some()).then(reason))
    }
}

fn key(run: &Run) -> (String, String) {
    (run.tenant.clone(), run.job.clone())
}
