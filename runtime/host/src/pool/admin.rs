//! What xxl-job's executors ask of their admin.

use std::sync::Arc;

use tickcell_model::{
    Name, PoolKind, Refusal, Role, RunId,
    api::WorkerState,
    shorten,
    xxl_job::{Callback, normal_address},
};

use super::{Member, Pool, executor::Executor, ledger::run_of};
use crate::{Scheduler, Tenant, mailbox::Effort};

/// An executor says nothing of its room, and has a thread for each job.
const SLOTS: usize = 1000;

/// The pools that one access token opens. They are all of one tenant.
pub struct XxlJobAdmin {
    tenant: Tenant,
    pools: Vec<Arc<Pool>>,
}

impl Scheduler {
    pub fn xxl_job_admin(&self, token: &str) -> Result<XxlJobAdmin, Refusal> {
        let mut pools = self.0.shared.pools.with_token(token);
        pools.retain(|pool| pool.info.kind == PoolKind::XxlJob);
        let owner =
            pools.first().ok_or_else(|| Refusal::Denied("The access token is wrong.".into()))?;
        Ok(XxlJobAdmin { tenant: self.tenant(&owner.owner.name)?, pools })
    }
}

impl XxlJobAdmin {
    /// Lets an executor into its app's pool, or renews its lease.
    pub async fn register(&self, app: &str, address: &str) -> Result<(), Refusal> {
        let (pool, address) = (self.pool(app)?, normal_address(address)?);
        // One that does not pass any more is not renewed.
        Executor { pool, address: &address }.check().await.map_err(Refusal::Denied)?;
        pool.register(&address)?;
        self.remember_executors(pool).await
    }

    /// It gets no more runs, and may still call back for those that it has.
    pub async fn deregister(&self, app: &str, address: &str) -> Result<(), Refusal> {
        let (pool, address) = (self.pool(app)?, normal_address(address)?);
        if let Some(member) = pool.member(|member| *member.name == address) {
            match member.load() {
                0 => pool.dismiss(&member),
                _ => pool.set_state(&member, WorkerState::Draining),
            }
        }
        self.remember_executors(pool).await
    }

    /// Returns once the outcomes are stored. The first for a run counts, and a later one changes
    /// nothing. An unknown log id is refused, but does not hold up the others.
    pub async fn call_back(&self, callbacks: Vec<Callback>) -> Result<(), Refusal> {
        let resident = self.tenant.resident();
        let may_speak_for = |pool: &Name| self.pools.iter().any(|own| own.info.name == *pool);
        let deliver = |callback: Callback| {
            let (log_id, run) = (callback.log_id, run_of(callback.log_id, &resident.tenant()));
            (log_id, run, run.and_then(|run| resident.ledger.answer(run, callback, may_speak_for)))
        };
        let mut unknown = None;
        for (log_id, run, is_taken) in Vec::from_iter(callbacks.into_iter().map(deliver)) {
            match (run, is_taken) {
                (Some(run), Some(true)) => resident.wait_until_stored(run).await?,
                (Some(run), None) if self.was_an_executors(run).await? => {}
                _ => unknown = Some(log_id),
            }
        }
        unknown.map_or(Ok(()), |id| {
            Err(Refusal::NotFound(format!("no run of this token's pools has the log id {id}")))
        })
    }

    async fn was_an_executors(&self, run: RunId) -> Result<bool, Refusal> {
        match self.tenant.run(run).await {
            Err(Refusal::NotFound(_)) => Ok(false),
            run => run.map(|run| run.module.is_none() && run.worker.is_some()),
        }
    }

    fn pool(&self, app: &str) -> Result<&Arc<Pool>, Refusal> {
        self.pools.iter().find(|pool| pool.info.name.as_str() == app.trim()).ok_or_else(|| {
            let app = shorten(app, 200);
            Refusal::NotFound(format!("this token has no pool for the app {app:?}; create it with `tickcell pool create --xxl-job`"))
        })
    }

    async fn remember_executors(&self, pool: &Arc<Pool>) -> Result<(), Refusal> {
        let stored = pool.owner.account.read().pools.get(&pool.info.name).cloned();
        if stored.is_some_and(|stored| stored.executors == pool.addresses()) {
            return Ok(());
        }
        let pool = pool.clone();
        let remember = self.tenant.ask(Role::Admin, Effort::Light, move |tenancy, _| {
            tenancy.engine.set_executors(&pool.info, pool.addresses());
            Ok(())
        });
        remember.await
    }
}

impl Pool {
    pub(super) fn register(self: &Arc<Self>, address: &str) -> Result<(), Refusal> {
        let Some(member) = self.member(|member| *member.name == *address) else {
            return self.admit(&Member::new(address, SLOTS, None, self.clock.now()));
        };
        member.renew_lease();
        self.set_state(&member, WorkerState::Ready);
        Ok(())
    }
}
