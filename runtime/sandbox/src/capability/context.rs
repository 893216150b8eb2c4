use tickcell_model::{Key, Timestamp};

use crate::{
    bindings::{
        context::{Host, ParentFiring, RunContext},
        entries,
        types::{Entries, Value},
    },
    state::GuestState,
};

impl Host for GuestState {
    fn current(&mut self) -> RunContext {
        let (job, firing) = (&self.task.request.job, &self.task.request.firing);
        RunContext {
            job: job.key.to_string(),
            description: job.settings.description.clone(),
            trigger: firing.trigger.as_ref().map(Key::to_string),
            firing_id: firing.whole().to_string(),
            run_id: self.task.request.id.to_string(),
            attempt: firing.attempt,
            refire_count: firing.refires,
            recovering: firing.recovering,
            scheduled_at: firing.scheduled_at.micros(),
            started_at: self.task.started_at.micros(),
            previous_fire: firing.previous.map(Timestamp::micros),
            next_fire: firing.next.map(Timestamp::micros),
            shard_index: firing.part().index,
            shard_count: firing.part().count,
        }
    }

    fn parent(&mut self) -> Option<ParentFiring> {
        self.task.request.firing.parent.as_ref().map(|parent| ParentFiring {
            job: parent.job.to_string(),
            firing_id: parent.firing_id.to_string(),
            outcome: parent.outcome.into(),
            result: Value::from_json(&parent.result),
            error: parent.error.clone(),
        })
    }

    fn tenant_context(&mut self) -> Entries {
        entries(self.task.request.context.iter())
    }
}
