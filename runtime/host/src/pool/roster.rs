//! One pool: who is in it, and how much room it has.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tickcell_egress::Egress;
use tickcell_engine::Engine;
use tickcell_model::{
    CodeHash, Name, PoolDef, PoolInfo, PoolKind, Refusal,
    api::{PoolDetail, WorkerState},
    printable,
};
use tokio::{
    sync::{Notify, Semaphore},
    time::sleep,
};

use super::{Member, route::Router, session::OVERDUE_POLL};
use crate::{
    Clock,
    driver::may_take_a_slot,
    mailbox::{Input, Mailbox},
    resident::Resident,
    scheduler::Shared,
};

const MAX_WORKERS: usize = 1000;
const MAX_BODIES: usize = 16;

pub(crate) struct Pool {
    pub(crate) info: PoolInfo,
    pub(crate) owner: Arc<Resident>,
    pub(super) token_hash: CodeHash,
    /// For requests to executors. `None` if it was sealed with another key.
    pub(super) token: Option<String>,
    pub(super) is_granted: bool,
    pub(super) clock: Clock,
    pub(super) egress: Arc<Egress>,
    pub(super) router: Router,
    /// Told when a worker comes, goes, or changes its state.
    pub(super) changed: Notify,
    pub(super) bodies: Semaphore,
    mailbox: Mailbox,
    roster: Mutex<Roster>,
}

#[derive(Default)]
struct Roster {
    /// In the order of their names.
    members: Vec<Arc<Member>>,
    /// Those of them that take runs, and the sum of their slots.
    ready: (Arc<[Arc<Member>]>, usize),
    /// Places, in all and by tenant.
    taken: usize,
    held: HashMap<Name, usize>,
    is_closed: bool,
}

/// Room for one run, from when it is claimed until it is dropped.
pub(crate) struct Place {
    pub(super) pool: Arc<Pool>,
    tenant: Name,
}

impl Pool {
    pub(super) fn new(shared: &Shared, owner: &Arc<Resident>, def: &PoolDef) -> Arc<Self> {
        Arc::new(Self {
            info: def.info.clone(),
            owner: owner.clone(),
            token_hash: def.token_hash,
            token: shared
                .secrets_key
                .unseal(&Self::seal_of(&owner.name, &def.info.name), &def.sealed_token),
            is_granted: def.is_granted,
            clock: shared.clock.clone(),
            egress: shared.egress.clone(),
            router: Router::default(),
            changed: Notify::new(),
            bodies: Semaphore::new(MAX_BODIES),
            mailbox: shared.mailbox.clone(),
            roster: Mutex::default(),
        })
    }

    /// What its token is sealed to. No secret's place has two slashes.
    pub(crate) fn seal_of(owner: &Name, pool: &Name) -> String {
        format!("{owner}/pools/{pool}")
    }

    pub(crate) fn tokens_of(engine: &Engine) -> Vec<CodeHash> {
        engine.account().pools.values().map(|pool| pool.token_hash).collect()
    }

    pub(crate) fn detail(&self) -> PoolDetail {
        let workers = self.members().iter().map(|member| member.info(self.clock.now())).collect();
        PoolDetail { info: self.info.clone(), owner: self.owner.name.clone(), workers }
    }

    pub(crate) fn ready_workers(&self) -> usize {
        self.roster.lock().ready.0.len()
    }

    pub(super) fn ready(&self) -> Arc<[Arc<Member>]> {
        self.roster.lock().ready.0.clone()
    }

    pub(super) fn members(&self) -> Vec<Arc<Member>> {
        self.roster.lock().members.clone()
    }

    pub(super) fn member(&self, which: impl Fn(&Member) -> bool) -> Option<Arc<Member>> {
        self.roster.lock().members.iter().find(|member| which(member)).cloned()
    }

    /// Of those that have not said goodbye.
    pub(super) fn addresses(&self) -> BTreeSet<String> {
        let staying = self.members().into_iter().filter(|it| it.state() != WorkerState::Draining);
        staying.map(|member| member.name.to_string()).collect()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.roster.lock().is_closed
    }

    pub(super) fn has_room_for(&self, tenant: &Name) -> bool {
        let Roster { ready: (_, slots), taken, held, .. } = &*self.roster.lock();
        let held = held.get(tenant).copied().unwrap_or(0);
        may_take_a_slot(held, slots.saturating_sub(*taken), self.info.shared)
    }

    pub(super) fn take(self: &Arc<Self>, tenant: &Name) -> Place {
        let mut roster = self.roster.lock();
        roster.taken += 1;
        *roster.held.entry(tenant.clone()).or_default() += 1;
        Place { pool: self.clone(), tenant: tenant.clone() }
    }

    /// It stays until its lease ends. One of the same name must have stopped answering.
    pub(super) fn admit(self: &Arc<Self>, member: &Arc<Member>) -> Result<(), Refusal> {
        let (pool, name) = (&self.info.name, &member.name);
        self.change(|roster| {
            if roster.is_closed {
                return Err(Refusal::Denied(format!("the pool {pool} has been deleted")));
            } else if roster.members.len() >= MAX_WORKERS {
                return Err(Refusal::Conflict(format!("a pool has at most {MAX_WORKERS} workers")));
            } else if roster.ready.0.iter().any(|other| other.name == *name) {
                return Err(Refusal::Conflict(format!(
                    "the pool {pool} has a worker named {name} already"
                )));
            }
            let index = roster.members.partition_point(|other| other.name < *name);
            roster.members.insert(index, member.clone());
            Ok(())
        })?;
        tracing::info!(tenant = %self.owner.name, pool = %printable(pool.as_str()), "the worker {} has joined", printable(name));
        tokio::spawn(end_lease(Arc::downgrade(self), member.clone()));
        Ok(())
    }

    pub(super) fn set_state(&self, member: &Member, state: WorkerState) {
        if member.set_state(state) != state {
            self.change(|_| {});
        }
    }

    /// Its runs are lost.
    pub(super) fn dismiss(&self, member: &Arc<Member>) {
        self.change(|roster| roster.members.retain(|other| !Arc::ptr_eq(other, member)));
        member.desk.iter().for_each(|desk| desk.close());
    }

    /// Its workers can renew no lease, so their runs are lost once they have stopped them.
    pub(super) fn close(&self) {
        self.change(|roster| (roster.is_closed, roster.members) = (true, Vec::new()));
    }

    fn change<T>(&self, change: impl FnOnce(&mut Roster) -> T) -> T {
        let mut roster = self.roster.lock();
        let result = change(&mut roster);
        let ready: Arc<[_]> = roster.members.iter().filter(|it| it.is_ready()).cloned().collect();
        roster.ready = (ready.clone(), ready.iter().map(|member| member.slots).sum());
        self.changed.notify_waiters();
        self.mailbox.send(Input::Wake);
        result
    }
}

async fn end_lease(pool: Weak<Pool>, member: Arc<Member>) {
    let Some(lease) = pool.upgrade().map(|pool| pool.info.lease.duration()) else { return };
    while let Some(left) = lease.checked_sub(member.silent_for()) {
        let Some(desk) = &member.desk else {
            sleep(left).await;
            continue;
        };
        sleep(left.min(OVERDUE_POLL / 4)).await;
        if member.is_ready() && member.silent_for() > OVERDUE_POLL {
            pool.upgrade().inspect(|pool| pool.set_state(&member, WorkerState::Away));
        }
        if member.state() == WorkerState::Away {
            desk.recall_unsent();
        }
    }
    let Some(pool) = pool.upgrade() else { return };
    if pool
        .member(|other| std::ptr::eq(other, &*member))
        .is_some_and(|it| it.state() != WorkerState::Draining)
    {
        let (tenant, name) = (&pool.owner.name, printable(pool.info.name.as_str()));
        tracing::warn!(%tenant, pool = %name, "the worker {} has fallen silent", printable(&member.name));
    }
    pool.dismiss(&member);
}

impl Place {
    pub(crate) fn pool_name(&self) -> &Name {
        &self.pool.info.name
    }

    pub(crate) fn kind(&self) -> PoolKind {
        self.pool.info.kind
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let Roster { taken, held, .. } = &mut *self.pool.roster.lock();
        *taken -= 1;
        if held.get_mut(&self.tenant).is_some_and(|count| {
            *count -= 1;
            *count == 0
        }) {
            held.remove(&self.tenant);
        }
    }
}
