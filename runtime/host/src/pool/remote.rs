//! One run's way through its pool.

use std::{sync::Arc, time::Duration};

use tickcell_model::{Level, Outcome, PoolKind, RunReport, RunRequest, Stop};
use tickcell_sandbox::LiveRun;
use tokio::time::{sleep, timeout};

use super::{Place, executor::Executor, ledger::Expected};
use crate::{resident::Resident, scheduler::Shared};

/// A run that no worker can take asks again after these, if nothing changes sooner.
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct Assignment {
    pub(crate) tenant: Arc<Resident>,
    pub(crate) request: Arc<RunRequest>,
    pub(crate) live: Arc<LiveRun>,
}

pub(crate) struct Remote {
    /// `None` if the pool is gone.
    pub(crate) place: Option<Place>,
    /// Whether an earlier process has started it.
    pub(crate) is_adopted: bool,
    /// If that one has sent it to an executor.
    pub(crate) expected: Option<Expected>,
}

/// The worker has certainly not had the run, so another may.
pub(super) struct NotTaken;

impl Assignment {
    pub(super) fn note(&self, text: impl ToString) {
        self.live.mirror_line(Level::System, &text.to_string(), self.live.now());
    }

    pub(super) fn ending(&self, outcome: Outcome, why: impl Into<String>) -> RunReport {
        let started_at = self.live.glimpse().started_at;
        RunReport { started_at, ..RunReport::new(outcome, Some(why.into()), self.live.now()) }
    }
}

impl Remote {
    pub(crate) async fn execute(self, shared: &Arc<Shared>, run: &Assignment) -> RunReport {
        const DELETED: &str = "its pool has been deleted";
        let Some(Place { pool, .. }) = &self.place else {
            return run.ending(Outcome::Lost, DELETED);
        };
        if let Some(expected) = self.expected {
            let address = expected.placement.address.clone();
            run.live.set_worker(Some(address.as_str().into()));
            let _slot = pool.member(|it| *it.name == address).map(|member| member.take_slot());
            return Box::pin(Executor { pool, address: &address }.follow(run, expected, false))
                .await;
        }
        if self.is_adopted && pool.info.kind == PoolKind::Wasm {
            // Until then, a worker that cannot reach this process may still be running it.
            tokio::select! {
                () = sleep(pool.info.lease.duration()) => {}
                _ = run.live.stop_beyond(Some(Stop::Interrupt)) => {}
            }
            return run.ending(Outcome::Lost, "the server stopped abruptly during this run");
        }

        let mut retry = FIRST_RETRY;
        loop {
            let changed = pool.changed.notified();
            let slot = tokio::select! {
                biased;
                why = run.live.must_stop() => return run.live.stopped(why),
                slot = pool.route(run, retry == FIRST_RETRY) => slot,
            };
            if let Some(slot) = slot {
                run.live.set_worker(Some(slot.member.name.clone()));
                let report = match &slot.member.desk {
                    Some(desk) => desk.execute(pool, run).await,
                    None => {
                        // Boxed, as it is many times the size of the other.
                        Box::pin(Executor { pool, address: &slot.member.name }.execute(shared, run))
                            .await
                    }
                };
                match report {
                    Ok(report) => return report,
                    Err(NotTaken) => run.live.set_worker(None),
                }
            } else if pool.is_closed() {
                return run.ending(Outcome::Lost, DELETED);
            } else if let Some(worker) = &run.request.firing.worker
                && !pool.may_return(worker)
            {
                return run.ending(
                    Outcome::Failed,
                    format!("the worker {worker} takes no runs any more"),
                );
            }
            timeout(retry, changed).await.ok();
            retry = LONGEST_RETRY.min(2 * retry);
        }
    }
}
