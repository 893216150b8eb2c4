//! Every call passes here: who is calling, whether they may, and the audit trail.

use std::{fmt::Display, sync::Arc, time::Duration};

use tickcell_engine::Engine;
use tickcell_model::{CodeHash, Name, Refusal, Role, RunId, TenantState, Timestamp, TokenInfo};
use tickcell_store::{Store, StoreError};

use tickcell_sandbox::blocking;

use crate::{
    Tenant,
    driver::Tenancy,
    mailbox::{Effort, unavailable},
};

pub(crate) const OPERATOR: &str = "operator";
/// Ten seconds' worth of calls may be made at once.
const CALL_BURST: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) enum Caller {
    /// The operator or a plugin, who may do everything, by the name that the audit trail has.
    Owner(Arc<str>),
    Token(CodeHash, Arc<TokenInfo>),
    /// The sandbox has checked its job's grants. Its calls are taken only while it is live.
    Run(RunId),
}

/// A change, as the roles and the audit trail see it.
pub(crate) struct Deed {
    needs: Role,
    action: &'static str,
    subject: String,
    effort: Effort,
}

impl Deed {
    pub(crate) fn admin(action: &'static str, subject: impl Display) -> Self {
        Self { needs: Role::Admin, action, subject: subject.to_string(), effort: Effort::Light }
    }

    pub(crate) fn operate(action: &'static str, subject: impl Display) -> Self {
        Self { needs: Role::Operate, ..Self::admin(action, subject) }
    }

    pub(crate) fn heavy(self) -> Self {
        Self { effort: Effort::Heavy, ..self }
    }
}

impl Tenant {
    /// Names whoever holds this in the audit trail, unless it is a token's.
    pub fn acting_as(self, who: impl Into<Arc<str>>) -> Self {
        match self.caller {
            Caller::Owner(_) => Self { caller: Caller::Owner(who.into()), ..self },
            _ => self,
        }
    }

    /// The token that this handle was had with.
    pub fn token(&self) -> Option<&TokenInfo> {
        if let Caller::Token(_, token) = &self.caller { Some(token) } else { None }
    }

    /// Whether the holder has this role at present. Every call checks that itself.
    pub fn require(&self, needs: Role) -> Result<(), Refusal> {
        let account = self.resident.account.read();
        let why = match (&self.caller, account.tenant.state) {
            (_, TenantState::Deleting) => return Err(deleted(&self.resident.name)),
            (Caller::Token(hash, _), _) if !account.tokens.contains_key(hash) => {
                "the token has been revoked".into()
            }
            (Caller::Token(_, token), _) if token.expires_at <= self.shared.clock.now() => {
                format!("the token expired at {}; have a new one created", token.expires_at)
            }
            (Caller::Token(_, token), _) if token.role < needs => {
                format!("this needs a token with the role {needs}, and this one has {}", token.role)
            }
            (Caller::Token(..), TenantState::Suspended) if needs > Role::View => {
                "the operator has suspended this tenant, so its tokens can only look".into()
            }
            _ => return Ok(()),
        };
        Err(Refusal::Denied(why))
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.ask(Role::View, Effort::Light, |tenancy, now| work(&tenancy.engine, now)).await
    }

    /// Like [`read`](Self::read), for work that goes through all of a tenant's jobs or triggers.
    pub(super) async fn read_all<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.ask(Role::View, Effort::Heavy, |tenancy, _| work(&tenancy.engine)).await
    }

    pub(super) async fn read_store<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Store, &Name) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (store, name) = (self.shared.store.clone(), self.name().clone());
        let turn = match &self.shared.cluster {
            Some(cluster) => cluster.turn_to_read(&self.resident).await,
            None => Default::default(),
        };
        let (result, _) = blocking(move || (read(&store, &name), drop(turn))).await;
        // Afterwards, or the rows might be those of a new tenant with the same name.
        self.require(Role::View)?;
        self.resident.check_here().and(result.map_err(unavailable))
    }

    pub(crate) async fn change<T: Send + 'static>(
        &self,
        deed: Deed,
        work: impl FnOnce(&mut Engine, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.change_and(deed, work, |_, changed| changed).await
    }

    /// Like [`change`](Self::change), with `then` in the same turn.
    pub(super) async fn change_and<T, U: Send + 'static>(
        &self,
        Deed { needs, action, subject, effort }: Deed,
        work: impl FnOnce(&mut Engine, Timestamp) -> Result<T, Refusal> + Send + 'static,
        then: impl FnOnce(&mut Tenancy, T) -> U + Send + 'static,
    ) -> Result<U, Refusal> {
        // What jobs do is in their history, and would push all else out of the trail.
        let who = match &self.caller {
            Caller::Owner(who) => Some(who.to_string()),
            Caller::Token(_, token) => Some(token.to_string()),
            Caller::Run(_) => None,
        };
        let audited = move |tenancy: &mut Tenancy, now| {
            let changed = match who {
                Some(who) => tenancy
                    .engine
                    .audited([who, action.into(), subject], now, |engine| work(engine, now)),
                None => work(&mut tenancy.engine, now),
            };
            Ok(then(tenancy, changed?))
        };
        self.ask(needs, effort, audited).await
    }

    /// Adds to the audit trail something that changed nothing in this tenant.
    pub(crate) async fn note(&self, deed: [String; 3]) -> Result<(), Refusal> {
        self.ask(Role::Admin, Effort::Light, |tenancy, now| {
            tenancy.engine.audit(deed, now);
            Ok(())
        })
        .await
    }

    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        needs: Role,
        effort: Effort,
        work: impl FnOnce(&mut Tenancy, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.require(needs).and(self.resident.check_here())?;
        let run = if let Caller::Run(run) = self.caller { Some(run) } else { None };
        if run.is_some() {
            self.pace_a_guest().await;
        }
        let checked = move |tenancy: &mut Tenancy, now| {
            let tenant = &tenancy.engine.account().tenant;
            if tenant.state == TenantState::Deleting {
                return Err(deleted(&tenant.name));
            }
            run.map(|run| tenancy.engine.live(run)).transpose()?;
            work(tenancy, now)
        };
        self.shared.mailbox.ask(&self.resident, effort, checked).await
    }

    async fn pace_a_guest(&self) {
        loop {
            let (now, rate) = (self.shared.clock.now(), self.quotas().requests_per_second);
            let Err(wait) = self.resident.guest_calls.lock().admit(rate, CALL_BURST, now) else {
                return;
            };
            tokio::time::sleep(wait).await;
        }
    }
}

fn deleted(tenant: &Name) -> Refusal {
    Refusal::NotFound(format!("the tenant {tenant} has been deleted"))
}
