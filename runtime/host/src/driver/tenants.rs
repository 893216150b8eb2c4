//! Seats coming and going.

use std::sync::Arc;

use tickcell_model::{Name, Refusal, TenantDef, TenantState, Timestamp};

use super::{Driver, Seat};
use crate::resident::Resident;

impl Driver {
    pub(crate) fn add_tenant(
        &mut self,
        tenant: TenantDef,
        deed: [String; 3],
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let name = &tenant.name;
        if let Some(seat) = self.seats.wake(name) {
            return Err(Refusal::Conflict(match seat.resident.tenant().state {
                TenantState::Deleting => {
                    format!("the tenant {name} is still being deleted; try again soon")
                }
                _ => format!("the tenant {name} exists already"),
            }));
        }
        let mut seat = Seat::new(&self.shared, tenant.clone());
        let engine = &mut seat.tenancy.get_or_insert_default().engine;
        engine.set_tenant(tenant);
        engine.audit(deed, now);
        self.seats.awake.insert(seat.resident.name.clone(), seat);
        Ok(())
    }

    /// For one that has come from another node.
    pub(crate) fn take_seat(&mut self, seat: Box<Seat>) {
        self.seats.awake.insert(seat.resident.name.clone(), seat);
    }

    pub(crate) fn has_seat_for(&mut self, tenant: &Name) -> bool {
        self.seats.wake(tenant).is_some()
    }

    pub(crate) fn has_tenant(&mut self, tenant: &Arc<Resident>) -> bool {
        self.seat_of(tenant).is_some()
    }

    /// Removes one whose rows are gone.
    pub(crate) fn remove_tenant(&mut self, tenant: &Resident) {
        self.seats.wake(&tenant.name);
        self.seats.awake.remove(&tenant.name);
        self.departed.push(tenant.name.clone());
        self.batch.forget_tenant(&tenant.name);
    }
}
