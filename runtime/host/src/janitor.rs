//! Removing what is past its time or its quota. The store is read here, and the driver only gets
//! small batches of deletes.

use std::{
    sync::{Arc, Weak, atomic::Ordering},
    time::Duration,
};

use tickcell_model::Refusal;
use tickcell_store::{Batch, Commit, Store, StoreError};
use tokio::{
    runtime::Handle,
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

use crate::{
    Scheduler,
    mailbox::{Effort, unknown_outcome},
    resident::Resident,
    scheduler::{Shared, blocking},
};

/// What is overdue at a start goes first.
const FIRST_DELAY: Duration = Duration::from_secs(15);
const INTERVAL: Duration = Duration::from_secs(3600);
/// Between passes for a tenant that keeps going over its quota.
const BREATHER: Duration = Duration::from_secs(1);

impl Scheduler {
    /// Does now what is otherwise done every hour: it trims history, and removes unused code, spent
    /// one-shots and old idempotency keys.
    pub async fn tidy(&self) -> Result<(), Refusal> {
        pass(&self.0.shared, true).await
    }
}

pub(crate) async fn keep_tidy(shared: Weak<Shared>, needs_trimming: Arc<Notify>) {
    let mut due = Instant::now() + FIRST_DELAY;
    loop {
        timeout_at(due, needs_trimming.notified()).await.ok();
        let is_due = due <= Instant::now();
        let Some(shared) = shared.upgrade() else { return };
        match pass(&shared, is_due).await {
            Ok(()) if is_due => due = Instant::now() + INTERVAL,
            Ok(()) => {}
            Err(error) => tracing::debug!("tidying was cut short: {error}"),
        }
        drop(shared);
        sleep(BREATHER).await;
    }
}

/// Unless it is `thorough`, it only trims the tenants that have too much history.
async fn pass(shared: &Arc<Shared>, thorough: bool) -> Result<(), Refusal> {
    let residents: Vec<_> = shared.residents.read().values().cloned().collect();
    for tenant in residents.iter().filter(|tenant| thorough || tenant.has_too_much_history()) {
        if tenant.is_deleted() {
            purge(shared, tenant).await?;
            continue;
        }
        let now = thorough.then(|| shared.clock.now());
        let trim = move |store: &Store, tenant: &Resident, commit: &mut Commit| {
            let before = tenant.history_bytes.load(Ordering::Relaxed);
            let left = store.trim(&tenant.name, &tenant.tenant().settings.quotas, now, commit)?;
            Ok(tenant.history_bytes.fetch_add(left.wrapping_sub(before), Ordering::Relaxed))
        };
        sweep(shared, tenant, trim).await?;
        let mut step = thorough.then_some(None);
        while let Some(cursor) = step {
            let tidy = shared
                .mailbox
                .ask(tenant, Effort::Heavy, |tenancy, now| Ok(tenancy.engine.tidy(cursor, now)));
            step = tidy.await?.map(Some);
        }
    }
    Ok(())
}

/// Removes the rows of a tenant that is being deleted, and then the tenant.
pub(crate) async fn purge(shared: &Arc<Shared>, tenant: &Arc<Resident>) -> Result<(), Refusal> {
    let is_through =
        sweep(shared, tenant, |store, tenant, commit| store.purge(&tenant.name, commit)).await?;
    let is_listed =
        shared.residents.read().get(&tenant.name).is_some_and(|it| Arc::ptr_eq(it, tenant));
    if is_listed && !is_through {
        return Err(unknown_outcome());
    }
    let tenant = tenant.clone();
    let remove = shared.mailbox.control(move |driver, _| {
        driver.remove_tenant(&tenant);
        Ok(())
    });
    remove.await
}

async fn sweep<T: Send + 'static>(
    shared: &Arc<Shared>,
    tenant: &Arc<Resident>,
    find: impl FnOnce(&Store, &Resident, &mut Commit) -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Refusal> {
    let (shared, tenant, runtime) = (shared.clone(), tenant.clone(), Handle::current());
    let found = blocking(move || {
        let _alone = shared.tidying.blocking_lock();
        let mut commit = |batch: Batch| {
            let add = shared.mailbox.ask(&tenant, Effort::Light, |tenancy, _| {
                tenancy.batch.append(batch);
                Ok(())
            });
            runtime.block_on(add).is_ok()
        };
        find(&shared.store, &tenant, &mut commit)
    });
    found.await.map_err(|error| Refusal::Unavailable(error.to_string()))
}
