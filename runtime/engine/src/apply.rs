use std::collections::BTreeMap;

use tickcell_model::{
    CodeHash, Declarations, Problems, Source, Timestamp,
    api::{Applied, ApplyOptions},
};

use crate::{Engine, plan::Plan};

/// A valid manifest, with all else that it takes to apply it.
#[derive(Clone, Debug)]
pub struct Submission {
    pub source: Source,
    pub declarations: Declarations,
    /// The code for each `.wasm` path in it.
    pub files: BTreeMap<String, CodeHash>,
    pub options: ApplyOptions,
    /// Its jobs keep the triggers that they have.
    pub keeps_triggers: bool,
}

impl Engine {
    /// Applies all of a manifest, or none of it.
    pub fn apply(&mut self, submission: Submission, now: Timestamp) -> Result<Applied, Problems> {
        let dry_run = submission.options.dry_run;
        let pause = self.pause_at(now);
        let plan = Plan::new(&self.state, &mut self.templates, submission, pause)?;
        if dry_run {
            return Ok(plan.report);
        }
        for (trigger, skipped, reason) in plan.skips {
            self.record_skipped(&trigger, Some(skipped), &reason, now);
        }
        for change in plan.changes {
            self.record(change);
        }
        for job in &plan.jobs_with_new_alerts {
            self.watch(job, now);
        }
        for job in &plan.deleted_jobs {
            self.remove_job(job, now);
        }
        for job in &plan.jobs_that_lost_triggers {
            self.settle(job, None, now);
        }
        Ok(plan.report)
    }
}
