//! Carrying out effects, once their changes are on disk.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tickcell_engine::Effect;
use tickcell_model::{
    Event, EventKind, LogLine, Name, Outcome, Run, RunId, RunReport, RunRequest, Stop, printable,
};
use tickcell_sandbox::LiveRun;

use super::Driver;
use crate::{executor::Executor, mailbox::Input, scheduler::Shared};

pub(crate) struct Ended {
    pub(super) tenant: Name,
    pub(super) run: RunId,
    pub(super) report: RunReport,
    pub(super) log: Vec<LogLine>,
}

/// Every run from its start until its outcome and its log are stored.
#[derive(Default)]
pub(crate) struct LiveRuns(Mutex<HashMap<(Name, RunId), Arc<LiveRun>>>);

impl LiveRuns {
    pub(crate) fn get(&self, tenant: &Name, run: RunId) -> Option<Arc<LiveRun>> {
        self.0.lock().get(&(tenant.clone(), run)).cloned()
    }

    pub(super) fn remove_all(&self, stored: impl Iterator<Item = Ended>) {
        let mut live = self.0.lock();
        for Ended { tenant, run, .. } in stored {
            live.remove(&(tenant, run));
        }
    }
}

impl Driver {
    pub(super) fn dispatch(&mut self, tenant: Name, effect: Effect) {
        let Some(tenancy) = self.tenancies.get_mut(&tenant) else { return };
        match effect {
            Effect::Start(request) => {
                let live = Arc::new(LiveRun::new(tenancy.run_host.clone()));
                self.shared.live.0.lock().insert((tenant.clone(), request.id), live.clone());
                self.running += 1;
                self.guests.spawn(execute(self.shared.clone(), tenant, request, live));
            }
            Effect::Stop(run, why) => {
                if let Some(live) = self.shared.live.get(&tenant, run) {
                    self.shared.local.stop(&live, why);
                }
            }
            Effect::Ended(run) => {
                warn_of_failure(&tenant, &run);
                if let Some(waiter) = tenancy.waiters.remove(&run.firing) {
                    waiter.send(run).ok();
                }
            }
            Effect::Publish(event) => {
                self.shared.listeners.publish(Event { tenant: Some(tenant), ..*event });
            }
        }
    }

    pub(super) fn stop_runs(&self, why: Stop, which: impl Fn(&Name, RunId) -> bool) {
        for ((tenant, run), live) in self.shared.live.0.lock().iter() {
            if which(tenant, *run) {
                self.shared.local.stop(live, why);
            }
        }
    }
}

/// Always reports, or the run's slot and its job would stay taken for ever.
async fn execute(shared: Arc<Shared>, tenant: Name, request: RunRequest, live: Arc<LiveRun>) {
    let execution = AssertUnwindSafe(execute_unless_vetoed(&shared, &tenant, &request, &live));
    let report = execution.catch_unwind().await.unwrap_or_else(|_| {
        let error = "the host panicked during this run; see the server's log";
        RunReport::new(Outcome::Failed, Some(error.into()), live.now())
    });
    let ended = Ended { tenant, run: request.id, report, log: live.log_lines(0) };
    shared.mailbox.send(Input::Ended(Box::new(ended)));
}

async fn execute_unless_vetoed(
    shared: &Shared,
    tenant: &Name,
    request: &RunRequest,
    live: &Arc<LiveRun>,
) -> RunReport {
    let veto = tokio::select! {
        biased;
        veto = shared.vetoers.ask(tenant, request) => veto,
        why = live.must_stop() => return live.stopped(why),
    };
    if let Some((outcome, why)) = veto {
        return RunReport::new(outcome, Some(why), live.now());
    }
    if shared.listeners.is_heard() {
        let run = Arc::new(Run::of(&request.firing, request.id));
        let event = Event::of_run(EventKind::RunStarting, run, live.now());
        shared.listeners.publish(Event { tenant: Some(tenant.clone()), ..event });
    }
    shared.local.execute(tenant, request, live).await
}

fn warn_of_failure(tenant: &Name, run: &Run) {
    if run.state.outcome().is_some_and(|outcome| outcome.is_fault() || outcome == Outcome::Lost) {
        let error = tickcell_model::shorten(run.error.as_deref().unwrap_or_default(), 300);
        let (job, error) = (printable(run.job.as_str()), printable(&error));
        tracing::warn!(%tenant, %job, run = %run.id, "{}: {error}", run.state);
    }
}
