//! Loading a tenant beside the driver, whose other tenants go on meanwhile.

use std::sync::{Arc, atomic::Ordering};

use tickcell_model::{Name, Refusal, TenantDef};
use tickcell_sandbox::blocking;
use tickcell_store::StoreError;

use crate::{driver::Seat, mailbox::unavailable, scheduler::Shared};

/// Returns whether there is such a tenant.
pub(super) async fn seat(shared: &Arc<Shared>, name: &Name) -> Result<bool, Refusal> {
    // It may have been seated by a step or a creation that was thought to have failed.
    let (asked, own, name) = (name.clone(), shared.clone(), name.clone());
    if shared.mailbox.control(move |driver, _| Ok(driver.has_seat_for(&asked))).await? {
        return Ok(true);
    }
    let loaded = blocking(move || load(&own, &name)).await;
    let Some(seat) = loaded.map_err(unavailable)? else { return Ok(false) };
    let take = shared.mailbox.control(|driver, _| {
        driver.take_seat(seat);
        Ok(true)
    });
    take.await
}

fn load(shared: &Arc<Shared>, name: &Name) -> Result<Option<Box<Seat>>, StoreError> {
    let (tenant, is_new) = match shared.store.tenant(name)? {
        Some(tenant) => (tenant, false),
        None if *name == Name::DEFAULT_TENANT => {
            (TenantDef::new(name.clone(), shared.clock.now()), true)
        }
        None => return Ok(None),
    };
    let mut seat = Seat::new(shared, tenant.clone());
    seat.load(shared, tenant, is_new)?;
    seat.resident().is_unmeasured.store(true, Ordering::Relaxed);

    // A backup has no list of them.
    let tokens = seat.pool_tokens();
    if let Some((postgres, fence)) = shared.store.cluster().zip(shared.store.fence(name)?)
        && !tokens.is_empty()
    {
        postgres.set_pool_tokens(fence, &tokens)?;
    }
    Ok(Some(seat))
}
