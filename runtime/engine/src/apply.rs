use std::collections::BTreeMap;

use tickcell_model::{CodeHash, Declarations, Problems, Source, Timestamp, api::Applied};

use crate::{Engine, plan::Plan};

impl Engine {
    /// Applies all of a manifest, or none of it. `files` has the code for each `.wasm` path in it.
    pub fn apply(
        &mut self,
        source: &Source,
        declarations: Declarations,
        files: &BTreeMap<String, CodeHash>,
        now: Timestamp,
    ) -> Result<Applied, Problems> {
        let plan = Plan::new(&self.state, source, declarations, files, now)?;
        for (trigger, skipped, reason) in plan.skips {
            self.record_skipped(&trigger, skipped, reason.into(), now);
        }
        for change in plan.changes {
            self.record(change);
        }
        Ok(plan.report)
    }
}
