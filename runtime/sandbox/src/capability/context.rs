use tickcell_model::{Key, Timestamp};

use crate::{
    bindings::{
        context::{Host, ParentFiring, RunContext},
        types::Entries,
    },
    state::GuestState,
};

impl Host for GuestState {
    fn current(&mut self) -> RunContext {
        let (job, firing) = (&self.request.job, &self.request.firing);
        RunContext {
            job: job.key.to_string(),
            description: job.spec.description.clone(),
            trigger: firing.trigger.as_ref().map(Key::to_string),
            firing_id: firing.id.to_string(),
            run_id: self.request.id.to_string(),
            attempt: firing.attempt,
            refire_count: 0,
            recovering: firing.recovering,
            scheduled_at: firing.scheduled_at.micros(),
            started_at: self.started_at.micros(),
            previous_fire: firing.previous.map(Timestamp::micros),
            next_fire: firing.next.map(Timestamp::micros),
            shard_index: 0,
            shard_count: 1,
        }
    }

    fn parent(&mut self) -> Option<ParentFiring> {
        None
    }

    fn tenant_context(&mut self) -> Entries {
        Entries::new()
    }
}
