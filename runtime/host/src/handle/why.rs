//! "Why didn't it run?" The engine knows the present, and the store the past.

use std::collections::BTreeMap;

use tickcell_model::{Key, Reason, Refusal, Run, Stretch, Why, WrittenTime, Zone, api::RunQuery};

use crate::{Tenant, driver::Mode};

impl Tenant {
    /// Why a job is not running now.
    pub async fn why(&self, job: &Key) -> Result<Why, Refusal> {
        self.with_its_pool(job, self.why_now(job).await?).await
    }

    async fn why_now(&self, job: &Key) -> Result<Why, Refusal> {
        let (job, is_standby) = (job.clone(), self.is_standby());
        let query = RunQuery { job: Some(job.clone()), limit: Some(1), ..RunQuery::default() };
        let last = self.runs(query).await?.items.pop();
        self.read(move |engine, now| {
            if let Some(obstacle) = engine.obstacle(&job, is_standby, now)? {
                return Ok(match (obstacle.reason, last.as_ref().map(Why::of_run)) {
                    (Reason::Retrying, Some(failure)) => {
                        Why { run: failure.run, ..joined(obstacle, &failure) }
                    }
                    (Reason::Finished, Some(last)) if last.reason == Reason::Failed => {
                        joined(last, &obstacle)
                    }
                    _ => obstacle,
                });
            }
            let outlook = engine.outlook(&job, now)?;
            let exclusion =
                engine.last_exclusion(&job, last.as_ref().map(|run| run.scheduled_at), now);
            // A time that was skipped for a run has a later id than that run.
            let last = last.as_ref().map(Why::of_run);
            let last = last
                .clone()
                .filter(|it| it.reason == Reason::Failed)
                .or(engine.failure(&job))
                .or(last);
            Ok(match (last, exclusion) {
                (Some(last), _) if last.reason == Reason::Failed => joined(last, &outlook),
                (_, Some(exclusion)) => joined(exclusion, &outlook),
                // These are over, and stand in the way of nothing.
                (Some(last), _)
                    if matches!(
                        last.reason,
                        Reason::Succeeded | Reason::Paused | Reason::Rescheduled
                    ) =>
                {
                    Why { run: last.run, ..joined(outlook, &last) }
                }
                (Some(last), _) => joined(last, &outlook),
                (None, None) => outlook,
            })
        })
        .await
    }

    /// What became of a scheduled time, or of those in a minute or a day. Without a `zone`, it is
    /// in that of the job's first trigger.
    pub async fn why_at(
        &self,
        job: &Key,
        at: WrittenTime,
        zone: Option<Zone>,
    ) -> Result<Why, Refusal> {
        self.with_its_pool(job, self.why_then(job, at, zone).await?).await
    }

    async fn why_then(
        &self,
        job: &Key,
        at: WrittenTime,
        zone: Option<Zone>,
    ) -> Result<Why, Refusal> {
        let (own, job, is_standby) = (job.clone(), job.clone(), self.is_standby());
        // The engine is asked first, so that a firing which ends in between is not missed.
        let present = self.read(move |engine, now| {
            let times = engine.stretch_of(&own, at, zone);
            Ok((
                times,
                engine.unfinished_at(&own, times),
                engine.unrecorded(&own, times, is_standby, now),
            ))
        });
        let (times, unfinished, unrecorded) = present.await?;
        if let Some(unfinished) = unfinished {
            return Ok(unfinished);
        }
        let runs =
            self.read_store(move |store, tenant| store.runs_around(tenant, &job, times)).await?;
        let Some(run) = most_telling(&runs, times) else { return unrecorded };

        let last = self.relatives(run.id).await?.attempts.pop();
        let why = Why::of_run(last.as_ref().unwrap_or(run));
        let was_live = |other: &&Run| {
            other.firing != run.firing
                && other.started_at.is_some_and(|start| start <= run.scheduled_at)
                && other.finished_at > Some(run.scheduled_at)
                && other.finished_at <= run.started_at.or(run.finished_at)
        };
        Ok(match runs.iter().find(was_live) {
            Some(other) => Why {
                answer: format!("{} Run {} was still running at that time.", why.answer, other.id),
                ..why
            },
            None => why,
        })
    }

    /// The engine knows that a job is due, but not whether its pool can take it.
    async fn with_its_pool(&self, job: &Key, why: Why) -> Result<Why, Refusal> {
        let job = job.clone();
        let Some(name) = self.read(move |engine, _| Ok(engine.pool_of(&job))).await? else {
            return Ok(why);
        };
        let live = why.run.and_then(|run| self.resident.live_run(run));
        let lack = match self.find_pool(&name) {
            Ok(pool) if pool.ready_workers() > 0 => None,
            Ok(_) => Some(format!("the pool {name} has no worker")),
            Err(missing) => Some(missing.to_string()),
        };
        let waits = |why| Reason::NoWorker.because(format!("It is due, and waits: {why}."));
        Ok(match (why.reason, lack) {
            (Reason::NoSlot, Some(lack)) => waits(lack),
            (Reason::NoSlot, None) => Reason::NoSlot
                .because(format!("It is due, and waits for room on a worker of the pool {name}.")),
            (Reason::Running, lack) if live.is_some_and(|live| live.worker().is_none()) => {
                waits(lack.unwrap_or(format!("no worker of the pool {name} has taken it yet")))
            }
            (Reason::Scheduled, Some(lack)) => {
                joined(Reason::NoWorker.because(format!("It cannot run: {lack}.")), &why)
            }
            _ => why,
        })
    }

    fn is_standby(&self) -> bool {
        self.scheduler.iter().any(|scheduler| *scheduler.0.mode.borrow() != Mode::Started)
    }
}

/// Of the firings for `times`, the first that did not succeed, or else the first.
fn most_telling(runs: &[Run], times: Stretch) -> Option<&Run> {
    let is_meant = |run: &&Run| {
        let last = run.skipped.map_or(run.scheduled_at, |skipped| skipped.last);
        run.scheduled_at <= times.last && times.first <= last
    };
    let last_runs: BTreeMap<_, _> =
        runs.iter().filter(is_meant).map(|run| (run.firing, run)).collect();
    last_runs.into_values().min_by_key(|run| run.succeeded())
}

fn joined(first: Why, second: &Why) -> Why {
    let stop = if first.answer.ends_with('.') { "" } else { "." };
    Why { answer: format!("{}{stop} {}", first.answer, second.answer), ..first }
}
