//! What only the operator can do with tenants, and how a caller comes to one.

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value};
use tickcell_model::{
    CodeHash, FieldPath, Name, Refusal, Role, TenantDef, TenantSettings, TenantState, TokenInfo,
    api::{Page, PageQuery, page_size},
    did_you_mean,
};
use tickcell_sandbox::blocking;

use crate::{
    Location, Scheduler, Tenant,
    handle::{Caller, Deed, OPERATOR},
    janitor,
    mailbox::unavailable,
    resident::Resident,
};

impl Scheduler {
    /// The tenant `default`, which is the operator's own. In a cluster, it may not be
    /// [here](Tenant::is_here).
    pub fn default_tenant(&self) -> Tenant {
        match self.resident(&Name::DEFAULT_TENANT) {
            Some(resident) => self.handle(resident, Caller::Owner(OPERATOR.into())),
            None => self.absent(Name::DEFAULT_TENANT),
        }
    }

    /// Whether [`tenant`](Self::tenant) knows it.
    pub fn has_tenant(&self, name: &Name) -> bool {
        self.resident(name).is_some()
    }

    /// A handle that may do everything. In a cluster, this knows only this node's tenants.
    pub fn tenant(&self, name: &Name) -> Result<Tenant, Refusal> {
        let resident = self.resident(name).ok_or_else(|| {
            let tenants = self.all_tenants();
            let known = tenants.iter().map(|tenant| tenant.name().as_str());
            let hint = did_you_mean(name.as_str(), known, "create it first");
            Refusal::NotFound(format!("no tenant is named {:?}; {hint}", name.as_str()))
        })?;
        Ok(self.handle(resident, Caller::Owner(OPERATOR.into())))
    }

    /// Like [`tenant`](Self::tenant), but one that is not [here](Tenant::is_here) is no error.
    pub async fn find_tenant(&self, name: &Name) -> Result<Tenant, Refusal> {
        match self.locate(name).await? {
            Location::Here(_) => self.tenant(name),
            _ => Ok(self.absent(name.clone())),
        }
    }

    /// A handle that may do what a token's role allows, for as long as that token is good.
    pub fn authenticate(&self, token: &str) -> Result<Tenant, Refusal> {
        let unknown = || Refusal::Denied("the token is not valid, or has been revoked".into());
        let resident = TokenInfo::tenant_in(token)
            .and_then(|name| self.resident(&name))
            .ok_or_else(unknown)?;
        let hash = CodeHash::of(token.as_bytes());
        let info = resident.account.read().tokens.get(&hash).cloned().ok_or_else(unknown)?;
        let tenant = self.handle(resident, Caller::Token(hash, info));
        tenant.require(Role::View).map(|()| tenant)
    }

    /// Those whose names contain `part`, on whichever node, in the order of their names.
    pub async fn tenants(
        &self,
        part: &str,
        query: PageQuery,
    ) -> Result<Page<TenantDef, String>, Refusal> {
        let (store, part) = (self.0.shared.store.clone(), part.to_owned());
        let (cursor, limit) = (query.cursor.clone().unwrap_or_default(), page_size(query.limit));
        let tenants = blocking(move || store.tenants_after(&cursor, &part, limit + 1)).await;
        let mut page = query.cut(tenants.map_err(unavailable)?, |tenant| tenant.name.as_str());
        page.items.retain(|tenant| tenant.state != TenantState::Deleting);
        Ok(page)
    }

    /// A handle on each that is here, that may do everything.
    pub fn all_tenants(&self) -> Vec<Tenant> {
        self.handles(|_| true)
    }

    pub(crate) fn handles(&self, which: impl Fn(&Resident) -> bool) -> Vec<Tenant> {
        let (residents, caller) = (self.0.shared.residents.read(), Caller::Owner(OPERATOR.into()));
        let wanted = residents.values().filter(|it| which(it) && !it.is_deleted());
        wanted.map(|resident| self.handle(resident.clone(), caller.clone())).collect()
    }

    /// `settings` has those that differ from the defaults.
    pub async fn create_tenant(
        &self,
        name: &Name,
        settings: Map<String, Value>,
    ) -> Result<Tenant, Refusal> {
        TenantDef::check_name(name)?;
        let subject = format!("{name} {}", for_the_trail(&settings));
        let deed = [OPERATOR.into(), "tenant create".into(), subject];
        let tenant = TenantDef::new(name.clone(), self.now()).patched(settings)?;
        check_mounts(&tenant.settings, self.0.shared.data_dir.as_deref())?;
        let shared = &self.0.shared;
        let create = shared.mailbox.control(|driver, now| driver.add_tenant(tenant, deed, now));
        match &shared.cluster {
            Some(cluster) => cluster.found(shared, name, create).await?,
            None => create.await?,
        }
        self.tenant(name)
    }

    /// Changes settings by a JSON merge patch, in which `null` restores a default. What a tenant
    /// has beyond a lowered quota stays, and a grant that is taken away is gone from the next run on.
    pub async fn set_tenant(&self, name: &Name, patch: Map<String, Value>) -> Result<(), Refusal> {
        let tenant = self.tenant(name)?;
        if patch.contains_key("mounts") {
            let patched = tenant.resident().tenant().patched(patch.clone())?;
            check_mounts(&patched.settings, self.0.shared.data_dir.as_deref())?;
        }
        let deed = Deed::admin("tenant set", for_the_trail(&patch));
        let set = tenant.change(deed, |engine, _| {
            engine.set_tenant(engine.account().tenant.patched(patch)?);
            Ok(())
        });
        set.await?;
        self.0.shared.needs_trimming.notify_one();
        Ok(())
    }

    /// Interrupts its runs, and starts no more. Its tokens can only look.
    pub async fn suspend_tenant(&self, name: &Name) -> Result<(), Refusal> {
        self.set_state(name, "tenant suspend", TenantState::Suspended).await
    }

    /// The times that passed meanwhile are left to their misfire policies.
    pub async fn resume_tenant(&self, name: &Name) -> Result<(), Refusal> {
        self.set_state(name, "tenant resume", TenantState::Active).await
    }

    /// Deletes all that it has, its usage and its audit trail too. If this is cut short, the
    /// scheduler finishes it later.
    pub async fn delete_tenant(&self, name: &Name) -> Result<(), Refusal> {
        if *name == Name::DEFAULT_TENANT {
            return Err(Refusal::Conflict(
                "the tenant default always exists; clear it instead".into(),
            ));
        }
        let resident = self.tenant(name)?.resident().clone();
        self.set_state(name, "tenant delete", TenantState::Deleting).await?;
        let deed = [OPERATOR.into(), "tenant delete".into(), name.to_string()];
        let Some(cluster) = &self.0.shared.cluster else {
            self.default_tenant().note(deed).await?;
            return janitor::purge(&self.0.shared, &resident).await;
        };
        cluster.post_deed(deed).await?;
        janitor::purge(&self.0.shared, &resident).await?;
        // Its name is free only once its lease has ended.
        cluster.catch_up(&self.0.shared).await
    }

    async fn set_state(
        &self,
        name: &Name,
        action: &'static str,
        state: TenantState,
    ) -> Result<(), Refusal> {
        let tenant = self.tenant(name)?;
        let set = tenant.change(Deed::admin(action, name).heavy(), move |engine, _| {
            engine.set_tenant(TenantDef { state, ..TenantDef::clone(&engine.account().tenant) });
            Ok(())
        });
        set.await
    }

    fn resident(&self, name: &Name) -> Option<Arc<Resident>> {
        self.0.shared.residents.read().get(name).filter(|resident| !resident.is_deleted()).cloned()
    }

    fn absent(&self, name: Name) -> Tenant {
        let resident = Resident::absent(name, self.0.shared.local.sandbox());
        self.handle(resident, Caller::Owner(OPERATOR.into()))
    }

    fn handle(&self, resident: Arc<Resident>, caller: Caller) -> Tenant {
        Tenant::new(self.0.shared.clone(), resident, caller, Some(self.clone()))
    }
}

/// A tenant reads its own audit trail, and where a folder is, is the operator's business.
fn for_the_trail(settings: &Map<String, Value>) -> Value {
    let mut settings = Value::from(settings.clone());
    let mounts = settings.get_mut("mounts").and_then(Value::as_object_mut);
    for mount in mounts.into_iter().flat_map(Map::values_mut).filter(|mount| !mount.is_null()) {
        *mount = serde_json::json!({ "writable": mount.get("writable") });
    }
    settings
}

fn check_mounts(settings: &TenantSettings, data_dir: Option<&Path>) -> Result<(), Refusal> {
    let data_dir = data_dir.and_then(|folder| folder.canonicalize().ok());
    for (name, mount) in &settings.mounts {
        let why = match mount.path.canonicalize().ok().filter(|path| path.is_dir()) {
            None => "the server has no such folder; create it first",
            Some(path)
                if data_dir
                    .as_ref()
                    .is_some_and(|own| own.starts_with(&path) || path.starts_with(own)) =>
            {
                "that would open the server's own data folder to jobs; choose another"
            }
            Some(_) => continue,
        };
        let field = FieldPath::of("mounts").join(name).join("path");
        return Err(field.problem(format!("{}: {why}", mount.path.display())).into());
    }
    Ok(())
}
