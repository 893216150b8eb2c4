//! A tenant's tokens, secrets, usage and audit trail.

use std::sync::atomic::Ordering;

use tickcell_model::{
    AuditEntry, CodeHash, FieldPath, Name, Refusal, Role, Secret, SecretInfo, Size, TenantDef,
    Timestamp, TokenInfo, Usage,
    api::{AuditQuery, CreatedToken, NewToken, Page, TenantDetail, UsageQuery, Used},
};

use super::{Caller, Deed};
use crate::{Tenant, mailbox::unavailable, secrets_key::random};

/// Of the hash's hex digits.
const TOKEN_ID_LENGTH: usize = 12;

impl Tenant {
    /// Its settings, and how much of each quota is in use.
    pub async fn detail(&self) -> Result<TenantDetail, Refusal> {
        let read = self
            .read(|engine, now| Ok((TenantDef::clone(&engine.account().tenant), engine.used(now))));
        let (mut tenant, used) = read.await?;
        // Where a folder is, is the operator's business.
        if self.token().is_some() {
            tenant.settings.mounts.values_mut().for_each(|mount| mount.path.clear());
        }
        let history = Size(self.resident.history_bytes.load(Ordering::Relaxed));
        Ok(TenantDetail {
            tenant,
            used: Used { history, memory: self.resident.share.memory_in_use(), ..used },
        })
    }

    pub async fn usage(&self, query: UsageQuery) -> Result<Page<Usage, Timestamp>, Refusal> {
        self.read_store(move |store, tenant| store.usage(tenant, query)).await
    }

    /// Newest first.
    pub async fn audit(&self, query: AuditQuery) -> Result<Page<AuditEntry, u64>, Refusal> {
        self.require(Role::Admin)?;
        self.read_store(move |store, tenant| store.audit(tenant, query)).await
    }

    pub fn tokens(&self) -> Result<Vec<TokenInfo>, Refusal> {
        self.require(Role::Admin)?;
        Ok(self
            .resident
            .account
            .read()
            .tokens
            .values()
            .map(|token| TokenInfo::clone(token))
            .collect())
    }

    /// Only its hash is stored.
    pub async fn create_token(
        &self,
        NewToken { name, role, expires_in }: NewToken,
    ) -> Result<CreatedToken, Refusal> {
        if expires_in.duration().is_zero() {
            return Err(FieldPath::of("expires_in")
                .problem("it would never be good; write a longer time")
                .into());
        }
        let token = TokenInfo::text(self.name(), random().map_err(unavailable)?);
        let (hash, created_at) = (CodeHash::of(token.as_bytes()), self.shared.clock.now());
        let id = hash.to_string()[..TOKEN_ID_LENGTH].parse().map_err(Refusal::invalid)?;
        // An expiry would mean nothing if a token could make one that outlives it.
        let latest = self.token().map_or(Timestamp::MAX, |own| own.expires_at);
        let expires_at = latest.min(created_at + expires_in.duration());
        let info = TokenInfo { id, name, role, created_at, expires_at };
        let (deed, stored) =
            (Deed::admin("token create", format_args!("{info}, {role}")), info.clone());
        self.change(deed, move |engine, _| engine.add_token(hash, stored)).await?;
        Ok(CreatedToken { token, info })
    }

    pub async fn revoke_token(&self, id: &Name) -> Result<(), Refusal> {
        let id = id.clone();
        self.change(Deed::admin("token revoke", &id), move |engine, _| engine.revoke_token(&id))
            .await
    }

    /// Their names.
    pub async fn secrets(&self) -> Result<Vec<SecretInfo>, Refusal> {
        self.read(|engine, _| Ok(engine.secrets())).await
    }

    /// For the operator's own code, such as a plugin that sends to a webhook. No token gets one.
    pub async fn reveal_secret(&self, name: &Name) -> Result<String, Refusal> {
        if !matches!(self.caller, Caller::Owner(_)) {
            return Err(Refusal::Denied("a secret's value is never shown".into()));
        }
        let own = name.clone();
        let secret = self.read(move |engine, _| Ok(engine.secret(&own))).await?;
        let value = secret.and_then(|secret| self.shared.secrets_key.open(self.name(), &secret));
        value.ok_or_else(|| {
            Refusal::NotFound(format!(
                "the secret {name} is not set, or was stored under another key; set it with `tickcell secret set {name}`"
            ))
        })
    }

    pub async fn set_secret(&self, name: &Name, value: &str) -> Result<SecretInfo, Refusal> {
        Secret::check_name(name).and(Secret::check_value(value)).map_err(Refusal::invalid)?;
        let sealed =
            self.shared.secrets_key.seal_secret(self.name(), name, value).map_err(unavailable)?;
        let info = SecretInfo { name: name.clone(), updated_at: self.shared.clock.now() };
        let secret = Secret { info: info.clone(), sealed };
        self.change(Deed::admin("secret set", name), |engine, _| engine.set_secret(secret)).await?;
        Ok(info)
    }

    pub async fn delete_secret(&self, name: &Name) -> Result<(), Refusal> {
        let name = name.clone();
        self.change(Deed::admin("secret delete", &name), move |engine, _| {
            engine.delete_secret(&name)
        })
        .await
    }
}
