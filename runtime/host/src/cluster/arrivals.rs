//! To a tenant, coming to a node is what a start is: it gets what the config has for it, and the
//! plugins hear of it.

use std::sync::Arc;

use serde_json::{Map, Value};
use tickcell_model::{Name, Refusal};
use tokio::sync::mpsc;

use crate::{Scheduler, StartError, Tenant};

/// What a [`Builder`](crate::Builder) has been told of tenants.
#[derive(Clone, Default)]
pub(crate) struct Presets {
    pub(crate) settings: Vec<(Name, Map<String, Value>)>,
    /// For the tenant `default`.
    pub(crate) context: Vec<(String, Value)>,
}

impl Presets {
    /// Creates those that are missing, and changes those that are here.
    pub(crate) async fn apply(&self, scheduler: &Scheduler) -> Result<(), StartError> {
        let own = scheduler.all_tenants();
        for (name, settings) in &self.settings {
            if !own.iter().any(|tenant| tenant.name() == name) {
                match scheduler.create_tenant(name, settings.clone()).await {
                    Err(Refusal::Conflict(_)) if scheduler.node().is_some() => {}
                    created => drop(created.map_err(blame(name))?),
                }
            }
        }
        for tenant in own {
            self.apply_to(scheduler, &tenant).await.map_err(blame(tenant.name()))?;
        }
        Ok(())
    }

    /// From now on, tenants come and go. The task ends when the scheduler begins to shut down.
    pub(crate) async fn welcome_arrivals(self, scheduler: &Scheduler) {
        let Some(cluster) = &scheduler.0.shared.cluster else { return };
        let (sender, mut arrivals) = mpsc::unbounded_channel();
        cluster.open(sender).await;
        let (weak, mut mode) = (Arc::downgrade(&scheduler.0), scheduler.0.mode.clone());
        let welcome = async move {
            while let Some((name, inner)) = arrivals.recv().await.zip(weak.upgrade()) {
                let scheduler = Scheduler(inner);
                let Ok(tenant) = scheduler.tenant(&name) else { continue };
                if let Err(error) = self.apply_to(&scheduler, &tenant).await {
                    tracing::error!(tenant = %name, "its config was not applied: {error}");
                }
                scheduler.0.plugins.tell_of_arrival(&tenant).await;
            }
        };
        scheduler.0.plugins.end_before_shutdown(tokio::spawn(async move {
            tokio::select! {
                () = welcome => {}
                _ = mode.wait_for(|mode| mode.is_final()) => {}
            }
        }));
    }

    async fn apply_to(&self, scheduler: &Scheduler, tenant: &Tenant) -> Result<(), Refusal> {
        for (name, settings) in self.settings.iter().filter(|(name, _)| name == tenant.name()) {
            scheduler.set_tenant(name, settings.clone()).await?;
        }
        if *tenant.name() == Name::DEFAULT_TENANT && !self.context.is_empty() {
            tenant.edit_context(self.context.clone()).await?;
        }
        Ok(())
    }
}

fn blame(name: &Name) -> impl FnOnce(Refusal) -> StartError {
    |refusal| StartError::Tenant { name: name.clone(), refusal }
}
