//! One run, from a new store to its report.

use std::{pin::pin, sync::Arc, time::Duration};

use tickcell_model::{Outcome, RunReport, RunRequest, Stop};
use wasmtime::{PoolConcurrencyLimitError, Store};
use wasmtime_wasi::I32Exit;

use crate::{
    Guest, LiveRun, Sandbox,
    ending::{self, Ending},
    guest::Kind,
    memory::Totals,
    slices::Gate,
    state::GuestState,
};

/// How often a run looks for room, in memory or in the instance pool. Neither is often short.
const POOL_RETRY: Duration = Duration::from_millis(10);

impl Sandbox {
    /// Runs a guest in a fresh instance. This computes, in time slices, on the caller's thread,
    /// which needs a tokio runtime with timers.
    pub async fn run(
        &self,
        guest: &Guest,
        request: &Arc<RunRequest>,
        live: &Arc<LiveRun>,
    ) -> RunReport {
        loop {
            if let Some(why) = live.stop_so_far() {
                return live.stopped(why);
            }
            let share = live.host.share();
            let first_turn = tokio::select! {
                biased;
                turn = Gate::pass(share.first_gate()) => turn,
                why = live.must_stop() => return live.stopped(why),
            };
            let totals =
                Totals { live: live.clone(), quota: request.tenant.settings.quotas.memory };
            if totals.are_crowded() {
                drop(first_turn);
                tokio::time::sleep(POOL_RETRY).await;
                continue;
            }
            let mut store = match GuestState::for_run(self, &guest.0, request, live, totals) {
                Ok(store) => store,
                Err(error) => {
                    return RunReport::new(Outcome::Failed, Some(format!("{error:#}")), live.now());
                }
            };
            *live.started_at.lock() = Some(store.data().task.started_at);
            // Neither fuel nor epochs wake a guest that sleeps, so stopping is dropping its future.
            let ending = {
                // It is kilobytes large, so it is pinned before it is handed on.
                let entered = pin!(enter(&guest.0, &mut store));
                tokio::select! {
                    biased;
                    ending = self.slicer.in_slices(Some((first_turn, &share.later_slices)), entered) => ending_of(ending),
                    why = live.must_stop() => Some(Ending::Stopped(why)),
                    () = sleep(request) => Some(Ending::TimedOut),
                }
            };
            match ending {
                Some(ending) => return ending::report(ending, store),
                None => drop(store),
            }
            *live.started_at.lock() = None;
            tokio::time::sleep(POOL_RETRY).await;
        }
    }

    /// Like [`LiveRun::stop`], but a guest that is computing does not get to finish its slice.
    pub fn stop(&self, live: &LiveRun, why: Stop) {
        live.stop(why);
        self.engine.increment_epoch();
    }
}

/// An `async fn` makes no timer until it is polled, and most runs end before that.
async fn sleep(request: &RunRequest) {
    tokio::time::sleep(request.limits().timeout.duration()).await;
}

async fn enter(kind: &Kind, store: &mut Store<GuestState>) -> wasmtime::Result<Ending> {
    Ok(match kind {
        Kind::Preview1(module) => {
            let instance = module.instantiate_async(&mut *store).await?;
            let start = instance.get_typed_func::<(), ()>(&mut *store, "_start")?;
            start.call_async(store, ()).await?;
            Ending::Exited(0)
        }
        Kind::Command(component) => {
            let command = component.instantiate_async(&mut *store).await?;
            Ending::Exited(command.wasi_cli_run().call_run(store).await?.map_or(1, |()| 0))
        }
        Kind::Job(component) => {
            let job = component.instantiate_async(&mut *store).await?;
            Ending::Returned(job.tickcell_job_handler().call_run(store).await?)
        }
    })
}

/// `None` if the instance pool has no room.
fn ending_of(entered: wasmtime::Result<Ending>) -> Option<Ending> {
    match entered {
        Ok(ending) => Some(ending),
        Err(error) if error.is::<PoolConcurrencyLimitError>() => None,
        Err(error) => Some(match error.downcast_ref() {
            Some(&I32Exit(code)) => Ending::Exited(code),
            None => Ending::Trapped(error),
        }),
    }
}
