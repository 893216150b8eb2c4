//! Carrying out effects, once their changes are on disk.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use tickcell_engine::Effect;
use tickcell_model::{
    CodeHash, Event, EventKind, Name, Outcome, PoolKind, Run, RunReport, RunRequest, Stop,
    printable,
};
use tickcell_sandbox::LiveRun;

use super::{Driver, Ended, Seat, Venue};
use crate::{
    mailbox::Input,
    pool::{Assignment, Place, Remote},
    scheduler::Shared,
};

impl Driver {
    pub(super) fn dispatch(&mut self, tenant: &Name, effect: Effect) {
        let Some(seat) = self.seats.wake(tenant) else { return };
        match effect {
            Effect::Start(request) => {
                let pool = request.job.settings.pool();
                let index = seat.places.iter().position(|place| Some(place.pool_name()) == pool);
                let place = index.and_then(|index| seat.places.remove(index));
                self.start(tenant, request, place, false);
            }
            Effect::Adopt(request) => {
                let pool = request.firing.placement.as_ref().map(|placement| &placement.pool);
                let place = pool
                    .or(request.job.settings.pool())
                    .and_then(|it| self.shared.pools.take(tenant, it));
                self.start(tenant, request, place, true);
            }
            Effect::Stop(run, why) => {
                if let Some(live) = seat.resident.live_run(run) {
                    self.shared.local.sandbox().stop(&live, why);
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

    fn start(
        &mut self,
        tenant: &Name,
        request: RunRequest,
        place: Option<Place>,
        is_adopted: bool,
    ) {
        let Some(seat) = self.seats.wake(tenant) else { return };
        let live = Arc::new(LiveRun::new(seat.run_host.clone()));
        seat.resident.live.lock().insert(request.id, live.clone());
        // The process may have been frozen since the commit.
        if !self.shared.holds_lease() && !is_adopted {
            live.stop(Stop::CutOff);
        }
        let venue = match (request.job.settings.pool(), &place) {
            (None, _) if !is_adopted => Venue::Server,
            (_, Some(place)) if place.kind() == PoolKind::XxlJob => Venue::Executor,
            _ => Venue::Worker,
        };
        match venue {
            Venue::Server => (seat.running, self.running) = (seat.running + 1, self.running + 1),
            Venue::Worker => {
                (seat.on_workers, self.on_workers) = (seat.on_workers + 1, self.on_workers + 1)
            }
            Venue::Executor => {}
        }
        let run = Assignment { tenant: seat.resident.clone(), request: Arc::new(request), live };
        // An executor calls back at any time, so it is expected before the server takes requests.
        let placement = run.request.firing.placement.as_deref().cloned();
        let expected = placement.map(|it| run.tenant.ledger.expect(run.request.id, it));
        let remote = Remote { place, is_adopted, expected };
        self.guests.spawn(execute(self.shared.clone(), run, venue, remote));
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
async fn execute(shared: Arc<Shared>, run: Assignment, venue: Venue, remote: Remote) {
    let Assignment { request, live, .. } = &run;
    let execution = AssertUnwindSafe(async {
        // One that no executor has had yet may have been waiting for its veto.
        let is_unsent = matches!(venue, Venue::Executor) && remote.expected.is_none();
        if (!remote.is_adopted || is_unsent)
            && let Some(report) = vet(&shared, &run).await
        {
            return report;
        }
        match venue {
            Venue::Server => shared.local.execute(request, live).await,
            // Boxed, as every run's task would otherwise have room for it.
            _ => Box::pin(remote.execute(&shared, &run)).await,
        }
    });
    let report = execution.catch_unwind().await.unwrap_or_else(|_| {
        let error = "the host panicked during this run; see the server's log";
        RunReport::new(Outcome::Failed, Some(error.into()), live.now())
    });
    let log = Some(live.log_lines(0)).filter(|lines| !lines.is_empty()).map(Into::into);
    let lateness = report.started_at.map(|start| start.since(request.due));
    let (limits, worker) = (Some(request.limits()), live.worker());
    let ended = Ended {
        run: request.id,
        report: RunReport { log, lateness, limits, worker, ..report },
        venue,
    };
    shared.mailbox.send(Input::Ended(run.tenant, Box::new(ended)));
}

/// Asks the plugins, and tells the listeners. Returns the report of a run that is not to start.
async fn vet(
    shared: &Shared,
    Assignment { tenant, request, live }: &Assignment,
) -> Option<RunReport> {
    if shared.vetoers.are_any() {
        let veto = tokio::select! {
            biased;
            veto = Box::pin(shared.vetoers.ask(&tenant.name, request)) => veto,
            why = Box::pin(live.must_stop()) => return Some(live.stopped(why)),
        };
        if let Some((outcome, why)) = veto {
            return Some(RunReport::new(outcome, Some(why), live.now()));
        }
    }
    if shared.listeners.is_heard() {
        let run = Arc::new(Run::of(&request.firing, request.id));
        let event = Event::of_run(EventKind::RunStarting, run, live.now());
        shared.listeners.publish(Event { tenant: Some(tenant.name.clone()), ..event });
    }
    None
}

fn warn_of_failure(tenant: &Name, run: &Run) {
    if run.state.outcome().is_some_and(|outcome| outcome.is_fault() || outcome == Outcome::Lost) {
        let error = tickcell_model::shorten(run.error.as_deref().unwrap_or_default(), 300);
        let (job, error) = (printable(run.job.as_str()), printable(&error));
        tracing::warn!(%tenant, %job, run = %run.id, "{}: {error}", run.state);
    }
}
