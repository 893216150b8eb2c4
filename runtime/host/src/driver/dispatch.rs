//! Carrying out effects, once their changes are on disk.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use tickcell_engine::Effect;
use tickcell_model::{
    CodeHash, Event, EventKind, Name, Outcome, Run, RunId, RunReport, RunRequest, Stop, printable,
};
use tickcell_sandbox::LiveRun;

use super::{Driver, Ended, Seat};
use crate::{executor::Executor, mailbox::Input, resident::Resident, scheduler::Shared};

impl Driver {
    pub(super) fn dispatch(&mut self, tenant: &Name, effect: Effect) {
        let Some(seat) = self.seats.wake(tenant) else { return };
        match effect {
            Effect::Start(request) => {
                let live = Arc::new(LiveRun::new(seat.run_host.clone()));
                seat.resident.live.lock().insert(request.id, live.clone());
                (seat.running, self.running) = (seat.running + 1, self.running + 1);
                self.guests.spawn(execute(
                    self.shared.clone(),
                    seat.resident.clone(),
                    Arc::new(request),
                    live,
                ));
            }
            Effect::Stop(run, why) => {
                if let Some(live) = seat.resident.live_run(run) {
                    self.shared.local.stop(&live, why);
                }
            }
            Effect::Ended(run) => {
                warn_of_failure(tenant, &run);
                let waiters =
                    seat.tenancy.as_mut().and_then(|tenancy| tenancy.waiters.remove(&run.firing));
                waiters.into_iter().flatten().for_each(|waiter| drop(waiter.send(run.clone())));
            }
            Effect::Publish(event) => {
                self.shared.listeners.publish(Event { tenant: Some(tenant.clone()), ..*event });
            }
            Effect::Alerted => self.shared.alerted.notify_one(),
            Effect::CodeRemoved(hash) => self.forget_unless_shared(hash),
        }
    }

    pub(super) fn stop_runs(&self, seat: &Seat, why: Stop, which: impl Fn(RunId) -> bool) {
        for (_, live) in seat.resident.live.lock().iter().filter(|(run, _)| which(**run)) {
            self.shared.local.stop(live, why);
        }
    }

    /// If a tenancy that is lent out has the same code, it only has to be compiled again.
    fn forget_unless_shared(&self, hash: CodeHash) {
        if self.seats.all().filter_map(Seat::engine).all(|engine| engine.code(hash).is_none()) {
            let shared = self.shared.clone();
            self.guests.spawn_blocking(move || shared.local.forget(hash));
        }
    }
}

/// Always reports, or the run's slot and its job would stay taken for ever.
async fn execute(
    shared: Arc<Shared>,
    tenant: Arc<Resident>,
    request: Arc<RunRequest>,
    live: Arc<LiveRun>,
) {
    let execution = AssertUnwindSafe(execute_unless_vetoed(&shared, &tenant, &request, &live));
    let report = execution.catch_unwind().await.unwrap_or_else(|_| {
        let error = "the host panicked during this run; see the server's log";
        RunReport::new(Outcome::Failed, Some(error.into()), live.now())
    });
    let log = Some(live.log_lines(0)).filter(|lines| !lines.is_empty()).map(Into::into);
    let lateness = report.started_at.map(|start| start.since(request.due));
    let report = RunReport { log, lateness, limits: Some(request.limits()), ..report };
    shared.mailbox.send(Input::Ended(tenant, Box::new(Ended { run: request.id, report })));
}

async fn execute_unless_vetoed(
    shared: &Shared,
    tenant: &Arc<Resident>,
    request: &Arc<RunRequest>,
    live: &Arc<LiveRun>,
) -> RunReport {
    if shared.vetoers.are_any() {
        // Boxed, as every run's task would otherwise have room for it.
        let veto = tokio::select! {
            biased;
            veto = Box::pin(shared.vetoers.ask(&tenant.name, request)) => veto,
            why = Box::pin(live.must_stop()) => return live.stopped(why),
        };
        if let Some((outcome, why)) = veto {
            return RunReport::new(outcome, Some(why), live.now());
        }
    }
    if shared.listeners.is_heard() {
        let run = Arc::new(Run::of(&request.firing, request.id));
        let event = Event::of_run(EventKind::RunStarting, run, live.now());
        shared.listeners.publish(Event { tenant: Some(tenant.name.clone()), ..event });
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
