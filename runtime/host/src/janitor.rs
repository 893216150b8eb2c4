//! Removing what is past its time or its quota. The store is read here, and the driver only gets
//! small batches of deletes.

use std::{
    sync::{Arc, Weak, atomic::Ordering},
    time::Duration,
};

use tickcell_model::Refusal;
use tickcell_store::Batch;
use tokio::{
    runtime::Handle,
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

use tickcell_sandbox::blocking;

use crate::{
    Scheduler,
    driver::Tenancy,
    mailbox::{Effort, unavailable},
    resident::Resident,
    scheduler::Shared,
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
        if let Err(error) = pass(&shared, is_due).await {
            tracing::warn!("tidying was cut short: {error}");
        }
        if is_due {
            due = Instant::now() + INTERVAL;
        }
        drop(shared);
        sleep(BREATHER).await;
    }
}

/// Unless it is `thorough`, it only finishes deletions, and trims history that is past its quota.
async fn pass(shared: &Arc<Shared>, thorough: bool) -> Result<(), Refusal> {
    let residents: Vec<_> = shared.residents.read().values().cloned().collect();
    // One tenant's damaged row must not leave the others to grow.
    let mut result = Ok(());
    for tenant in &residents {
        let tidied = if tenant.is_deleted() {
            purge(shared, tenant).await
        } else if tenant.is_unmeasured.swap(false, Ordering::Relaxed)
            || thorough
            || tenant.has_too_much_history()
        {
            tidy(shared, tenant, thorough).await
        } else {
            continue;
        };
        // Its next node does what is left.
        result = result.and(if tenant.door.has_left() { Ok(()) } else { tidied });
    }
    result
}

async fn tidy(shared: &Arc<Shared>, tenant: &Arc<Resident>, thorough: bool) -> Result<(), Refusal> {
    let now = thorough.then(|| shared.clock.now());
    let resident = tenant.clone();
    alone(shared, move |shared, runtime| {
        let mut commit = |batch: Batch| {
            let add = shared.mailbox.ask(&resident, Effort::Light, |tenancy, _| {
                tenancy.batch.append(batch);
                Ok(())
            });
            runtime.block_on(add).is_ok()
        };
        let (tenant, bytes) = (resident.tenant(), &resident.history_bytes);
        let before = bytes.load(Ordering::Relaxed);
        let left = shared.store.trim(&tenant.name, &tenant.settings.quotas, now, &mut commit);
        bytes.fetch_add(left.map_err(unavailable)?.wrapping_sub(before), Ordering::Relaxed);
        Ok(())
    })
    .await?;
    let mut step = thorough.then_some(None);
    while let Some(cursor) = step {
        let tidy = |tenancy: &mut Tenancy, now| Ok(tenancy.engine.tidy(cursor, now));
        step = shared.mailbox.ask(tenant, Effort::Heavy, tidy).await?.map(Some);
    }
    Ok(())
}

/// Removes the rows of a tenant that is being deleted, and then the tenant.
pub(crate) async fn purge(shared: &Arc<Shared>, tenant: &Arc<Resident>) -> Result<(), Refusal> {
    let (name, asked, removed) = (tenant.name.clone(), tenant.clone(), tenant.clone());
    alone(shared, move |Shared { mailbox, store, .. }, runtime| {
        // Someone else may have been first, and a new tenant may have its name by now.
        if runtime.block_on(mailbox.control(move |driver, _| Ok(driver.has_tenant(&asked))))? {
            store.purge(&name).map_err(unavailable)?;
            runtime.block_on(mailbox.control(move |driver, _| {
                driver.remove_tenant(&removed);
                Ok(())
            }))?;
        }
        Ok(())
    })
    .await
}

/// It goes on to its end, though the caller may give up.
async fn alone(
    shared: &Arc<Shared>,
    work: impl FnOnce(&Shared, Handle) -> Result<(), Refusal> + Send + 'static,
) -> Result<(), Refusal> {
    let (shared, runtime) = (shared.clone(), Handle::current());
    blocking(move || {
        let _alone = shared.tidying.blocking_lock();
        work(&shared, runtime)
    })
    .await
}
