//! A tenant's settings, its tokens, its pools, its secrets and its audit trail.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use tickcell_model::{
    AuditEntry, Change, CodeHash, Name, PoolDef, PoolInfo, Refusal, Secret, SecretInfo, Stop,
    TenantDef, TenantState, Timestamp, TokenInfo, did_you_mean, shorten,
};

use crate::{Effect, Engine, quota::check_count};

const MAX_POOLS: usize = 1000;
const MAX_SUBJECT_BYTES: usize = 500;

/// What it takes to let a caller in. Clones share their contents.
#[derive(Clone)]
pub struct Account {
    pub tenant: Arc<TenantDef>,
    /// By their hashes.
    pub tokens: Arc<BTreeMap<CodeHash, Arc<TokenInfo>>>,
    pub pools: Arc<BTreeMap<Name, Arc<PoolDef>>>,
}

impl Default for Account {
    fn default() -> Self {
        let tenant = TenantDef::new(Name::DEFAULT_TENANT, Timestamp::MIN);
        Self { tenant: Arc::new(tenant), tokens: Arc::default(), pools: Arc::default() }
    }
}

impl Engine {
    pub fn account(&self) -> &Account {
        &self.state.account
    }

    /// A suspension interrupts the live runs. A deletion forgets all else that the tenant has.
    pub fn set_tenant(&mut self, tenant: TenantDef) {
        let running = self.state.running.clone();
        match tenant.state {
            TenantState::Active => {}
            TenantState::Suspended => {
                running.iter().for_each(|(&run, firing)| self.stop_run(firing, run))
            }
            TenantState::Deleting => {
                let effects = &mut self.output.effects;
                effects.extend(running.into_keys().map(|run| Effect::Stop(run, Stop::Abandon)));
                effects.extend(self.state.code.keys().copied().map(Effect::CodeRemoved));
                *self = Self { output: std::mem::take(&mut self.output), ..Self::default() };
            }
        }
        if tenant != *self.state.account.tenant {
            self.record(Change::Tenant(Arc::new(tenant)));
        }
    }

    pub fn add_token(&mut self, hash: CodeHash, token: TokenInfo) -> Result<(), Refusal> {
        let (limit, has) = (self.state.quotas().tokens, self.state.account.tokens.len());
        check_count("tokens", limit, has, 1).map_err(Refusal::Conflict)?;
        self.record(Change::Token(hash, Some(Arc::new(token))));
        Ok(())
    }

    pub fn revoke_token(&mut self, id: &Name) -> Result<(), Refusal> {
        let found = self.state.account.tokens.iter().find(|(_, token)| token.id == *id);
        let (&hash, _) = found.ok_or_else(|| {
            Refusal::NotFound("no token has that id; list the tokens to see their ids".into())
        })?;
        self.record(Change::Token(hash, None));
        Ok(())
    }

    pub fn add_pool(&mut self, pool: PoolDef) -> Result<(), Refusal> {
        let (pools, name) = (&self.state.account.pools, pool.info.name.clone());
        if pools.contains_key(&name) {
            return Err(Refusal::Conflict(format!("the pool {name} exists already")));
        }
        if pools.len() >= MAX_POOLS {
            return Err(Refusal::Conflict(format!(
                "a tenant has at most {MAX_POOLS} pools; delete some"
            )));
        }
        self.record(Change::Pool(name, Some(Arc::new(pool))));
        Ok(())
    }

    /// Even one that jobs name, because its token may have leaked. Those jobs then wait.
    pub fn delete_pool(&mut self, name: &Name) -> Result<(), Refusal> {
        let pools = &self.state.account.pools;
        if !pools.contains_key(name) {
            let hint = did_you_mean(
                name.as_str(),
                pools.keys().map(Name::as_str),
                "list them to see which there are",
            );
            return Err(Refusal::NotFound(format!(
                "the tenant has no pool named {:?}; {hint}",
                name.as_str()
            )));
        }
        self.record(Change::Pool(name.clone(), None));
        Ok(())
    }

    /// Only while the pool is the one that was created then.
    pub fn set_executors(&mut self, pool: &PoolInfo, executors: BTreeSet<String>) {
        let old = self.state.account.pools.get(&pool.name);
        if let Some(old) = old.filter(|old| old.info == *pool && old.executors != executors) {
            let new = PoolDef { executors, ..PoolDef::clone(old) };
            self.record(Change::Pool(pool.name.clone(), Some(Arc::new(new))));
        }
    }

    pub fn secrets(&self) -> Vec<SecretInfo> {
        self.state.secrets.values().map(|secret| secret.info.clone()).collect()
    }

    pub fn secret(&self, name: &Name) -> Option<Arc<Secret>> {
        self.state.secrets.get(name).cloned()
    }

    pub fn set_secret(&mut self, secret: Secret) -> Result<(), Refusal> {
        let (secrets, name) = (&self.state.secrets, secret.info.name.clone());
        let more = (!secrets.contains_key(&name)).into();
        check_count("secrets", self.state.quotas().secrets, secrets.len(), more)
            .map_err(Refusal::Conflict)?;
        self.record_within_quota(Change::Secret(name, Some(Arc::new(secret))))
    }

    /// Even one that a job names, because it may have leaked. That job's runs then fail.
    pub fn delete_secret(&mut self, name: &Name) -> Result<(), Refusal> {
        if !self.state.secrets.contains_key(name) {
            let known = self.state.secrets.keys().map(Name::as_str);
            let hint = did_you_mean(name.as_str(), known, "list them to see which there are");
            return Err(Refusal::NotFound(format!(
                "no secret is named {:?}; {hint}",
                name.as_str()
            )));
        }
        self.record(Change::Secret(name.clone(), None));
        Ok(())
    }

    /// Does `work`, and puts it in the audit trail if it changed anything.
    pub fn audited<T>(
        &mut self,
        [who, action, subject]: [String; 3],
        now: Timestamp,
        work: impl FnOnce(&mut Self) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let before = self.output.changes.len();
        self.actor = Some(who);
        let (result, who) = (work(self), self.actor.take().unwrap_or_default());
        let result = result?;
        if self.output.changes.len() > before {
            self.audit([who, action, subject], now);
        }
        Ok(result)
    }

    pub fn audit(&mut self, [who, action, subject]: [String; 3], at: Timestamp) {
        self.tally.last_audit += 1;
        let (number, subject) =
            (self.tally.last_audit, shorten(&subject, MAX_SUBJECT_BYTES).into());
        self.record(Change::Audit(AuditEntry { number, at, who, action, subject }));
    }
}
