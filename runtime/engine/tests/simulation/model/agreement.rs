//! Acknowledged means stored: after any round or reload, the server answers as the model does.

use serde_json::json;
use tickcell_model::{JobDataMap, JobSpec, Value, api::TriggerState};

use super::{Job, Model};
use crate::server::Server;

impl Job {
    pub(super) fn assert_has(&self, data: &JobDataMap) {
        assert_eq!(data.get("count"), Some(&json!(self.successes)), "it miscounts its successes");
        assert_eq!(data.get("cursor").unwrap_or(&Value::Null), &self.cursor);
    }
}

impl Model {
    pub(crate) fn assert_agrees_with(&self, Server { engine, guests, .. }: &Server) {
        let status = engine.status();
        assert_eq!((status.jobs, status.triggers), (self.jobs.len(), self.triggers.len()));
        for (key, job) in &self.jobs {
            let found = engine.job(key).unwrap();
            job.assert_has(&found.data);
            // A path has become a version.
            assert_eq!(JobSpec { module: job.spec.module.clone(), ..found.spec }, job.spec);
            assert_eq!(found.summary.runs, job.runs, "of {key}");
            assert_eq!(found.summary.paused, job.paused_since.is_some(), "{key}");
            assert!(
                found
                    .triggers
                    .iter()
                    .map(|it| &it.key)
                    .eq(self.triggers_of(key).map(|it| &it.declared.key))
            );
            for found in found.triggers {
                let trigger = &self.triggers[&found.key];
                let expected = match (self.is_finished(trigger), self.is_paused(trigger)) {
                    (true, _) => (Some(TriggerState::Finished), None),
                    (_, true) => (Some(TriggerState::Paused), None),
                    _ => (None, trigger.times.next),
                };
                let is_idle = matches!(found.state, TriggerState::Finished | TriggerState::Paused);
                assert_eq!(
                    (is_idle.then_some(found.state), found.next_fire),
                    expected,
                    "{found:?}"
                );
            }
        }

        assert_eq!(self.firings.keys().find(|id| !engine.is_unfinished(**id)), None, "it is gone");
        assert_eq!(status.running + status.waiting, self.parts().count());
        assert_eq!(status.running, self.parts().filter_map(|(_, part)| part.run()).count());
        for (run, part) in self.parts().filter_map(|(_, part)| Some((part.run()?, part))) {
            let guest = guests.get(&run).unwrap_or_else(|| panic!("run {run} has no guest"));
            assert_eq!(guest.was_told_to_stop, part.is_interrupted, "run {run}");
        }
        for (run, guest) in guests {
            assert!(self.job_of(*run).is_some() || guest.was_told_to_stop, "run {run} is astray");
        }
    }
}
