use std::sync::Arc;

use tickcell_model::{
    CodeHash, FieldPath, Key, Name, PoolDef, PoolKind, Refusal, Role, TokenInfo,
    api::{CreatedPool, NewPool, PoolDetail, WorkerState},
    did_you_mean, shorten,
};

use super::Deed;
use crate::{Tenant, mailbox::unavailable, pool::Pool, secrets_key::random};

impl Tenant {
    /// Its own, and those that the operator shares.
    pub fn pools(&self) -> Result<Vec<PoolDetail>, Refusal> {
        self.require(Role::View)?;
        Ok(self.shared.pools.usable_by(self.name()).iter().map(|pool| pool.detail()).collect())
    }

    pub fn pool(&self, name: &Name) -> Result<PoolDetail, Refusal> {
        self.require(Role::View)?;
        self.find_pool(name).map(|pool| pool.detail())
    }

    pub async fn create_pool(&self, new: NewPool) -> Result<CreatedPool, Refusal> {
        self.require(Role::Admin)?;
        let (info, is_granted) = (new.check(self.shared.clock.now())?, self.token().is_none());
        let refuse = |key, message: &str| Err(FieldPath::of(key).problem(message).into());
        if info.shared && !(is_granted && self.definition().is_the_operators()) {
            return refuse("shared", "only the operator shares a pool, from the tenant default");
        }
        let token = match new.token {
            Some(token) => token.trim().into(),
            None => TokenInfo::text(self.name(), random().map_err(unavailable)?),
        };
        let sealed_token = match info.kind {
            PoolKind::Wasm => Ok(Vec::new()),
            PoolKind::XxlJob => {
                self.shared.secrets_key.seal(&Pool::seal_of(self.name(), &info.name), &token)
            }
        };
        let pool = PoolDef {
            info: info.clone(),
            token_hash: CodeHash::of(token.as_bytes()),
            sealed_token: sealed_token.map_err(unavailable)?,
            is_granted,
            executors: Default::default(),
        };

        // A token tells the tenant, so no two may have the same.
        let _turn = self.shared.creating_pools.lock().await;
        if self.list_pool_tokens(Some(pool.token_hash)).await?.is_some_and(|it| it != *self.name())
            || self.shared.pools.with_token(&token).iter().any(|it| it.owner.name != *self.name())
        {
            return refuse("token", "this token cannot be used; choose another, or leave it out");
        }
        self.change(Deed::admin("pool create", &info.name), |engine, _| engine.add_pool(pool))
            .await?;
        self.tell_other_nodes_of_pools().await;
        Ok(CreatedPool { token, info })
    }

    /// Its workers are shut out, and the jobs that name it wait.
    pub async fn delete_pool(&self, name: &Name) -> Result<(), Refusal> {
        if self.token().is_some() && self.find_pool(name).is_ok_and(|pool| pool.info.shared) {
            return Err(Refusal::Denied("only the operator deletes a shared pool".into()));
        }
        let (name, _turn) = (name.clone(), self.shared.creating_pools.lock().await);
        self.change(Deed::admin("pool delete", &name), move |engine, _| engine.delete_pool(&name))
            .await?;
        // A token that stays listed opens nothing.
        self.list_pool_tokens(None).await.ok();
        self.tell_other_nodes_of_pools().await;
        Ok(())
    }

    /// In a cluster, lets any node find this tenant by its pools' tokens, and by a new one. Returns
    /// whose that is.
    async fn list_pool_tokens(&self, new: Option<CodeHash>) -> Result<Option<Name>, Refusal> {
        let fence = self.shared.store.fence(self.name()).map_err(unavailable)?;
        let Some((cluster, fence)) = self.shared.cluster.as_ref().zip(fence) else {
            return Ok(None);
        };
        let tokens = self.read(|engine, _| Ok(Pool::tokens_of(engine))).await?;
        let listed = cluster.ask(move |postgres| {
            postgres.set_pool_tokens(fence, &Vec::from_iter(tokens.into_iter().chain(new)))?;
            new.map_or(Ok(None), |new| postgres.tenant_of_pool(new))
        });
        listed.await.map_err(unavailable)
    }

    /// If this fails, they hear of it at the next beat.
    async fn tell_other_nodes_of_pools(&self) {
        if let Some(cluster) = &self.shared.cluster
            && self.definition().is_the_operators()
        {
            cluster.catch_up(&self.shared).await.ok();
        }
    }

    /// The pools for which a job is due, and which have no worker or do not exist.
    pub async fn deserted_pools(&self) -> Result<Vec<Name>, Refusal> {
        let mut pools = self.read(|engine, now| Ok(engine.awaited_pools(now))).await?;
        pools.retain(|name| {
            self.shared.pools.find(self.name(), name).is_none_or(|it| it.ready_workers() == 0)
        });
        Ok(pools)
    }

    pub(crate) fn own_pools(&self) -> Vec<Arc<Pool>> {
        let mut pools = self.shared.pools.usable_by(self.name());
        pools.retain(|pool| pool.owner.name == *self.name());
        pools
    }

    pub(super) fn find_pool(&self, name: &Name) -> Result<Arc<Pool>, Refusal> {
        self.shared.pools.find(self.name(), name).ok_or_else(|| {
            let known = self.shared.pools.usable_by(self.name());
            let known = known.iter().map(|pool| pool.info.name.as_str());
            let hint = did_you_mean(name.as_str(), known, "create it with `tickcell pool create`");
            Refusal::NotFound(format!("no pool is named {:?}; {hint}", name.as_str()))
        })
    }

    /// Whether a job can be fired on that worker.
    pub(super) async fn check_worker(&self, job: &Key, worker: &str) -> Result<(), Refusal> {
        let own = job.clone();
        let pool =
            self.read(move |engine, _| engine.job_data(&own).map(|_| engine.pool_of(&own))).await?;
        let refuse = |message| Err(FieldPath::of("worker").problem(message).into());
        let Some(pool) = pool else {
            return refuse(format!("{job} runs on the server itself; give it run_on first"));
        };
        let workers = self.pool(&pool)?.workers;
        let ready = || {
            workers.iter().filter(|it| it.state == WorkerState::Ready).map(|it| it.name.as_str())
        };
        if ready().any(|name| name == worker) {
            return Ok(());
        }
        let hint = did_you_mean(worker, ready(), &format!("see `tickcell pool show {pool}`"));
        refuse(format!(
            "the pool {pool} has no ready worker named {:?}; {hint}",
            shorten(worker, 300)
        ))
    }
}
