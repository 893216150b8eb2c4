//! Seats coming and going.

use std::sync::Arc;

use tickcell_model::{Refusal, TenantDef, TenantState, Timestamp};

use super::{Driver, Seat};
use crate::{mailbox::unknown_outcome, resident::Resident};

impl Driver {
    pub(crate) fn add_tenant(
        &mut self,
        tenant: TenantDef,
        deed: [String; 3],
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let name = &tenant.name;
        if let Some(seat) = self.seats.get(name) {
            return Err(Refusal::Conflict(match seat.resident.tenant().state {
                TenantState::Deleting => {
                    format!("the tenant {name} is still being deleted; try again soon")
                }
                _ => format!("the tenant {name} exists already"),
            }));
        }
        let mut seat = Seat::new(&self.shared, Resident::new(tenant.clone()));
        let engine = &mut seat.tenancy.get_or_insert_default().engine;
        engine.set_tenant(tenant);
        engine.audit(deed, now);
        self.seats.insert(seat.resident.name.clone(), seat);
        Ok(())
    }

    /// Removes one whose other rows are gone. Someone else may have done so already.
    pub(crate) fn remove_tenant(
        &mut self,
        tenant: &Arc<Resident>,
        is_purged: bool,
    ) -> Result<(), Refusal> {
        if self.seat_of(tenant).is_some() {
            if !is_purged {
                return Err(unknown_outcome());
            }
            self.seats.remove(&tenant.name);
            self.batch.forget_tenant(&tenant.name);
        }
        Ok(())
    }

    /// Lets callers see the tenants as they are on disk.
    pub(super) fn publish_tenants(&self) {
        let residents = self.seats.iter().map(|(name, seat)| (name.clone(), seat.resident.clone()));
        *self.shared.residents.write() = residents.collect();
    }
}
