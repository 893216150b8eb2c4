use axum::{Json, response::NoContent};
use serde_json::{Map, Value};
use tickcell_model::{
    TenantDef,
    api::{NewTenant, PageQuery, TenantDetail},
};

use super::{Answer, Done, Listed};
use crate::{
    body::Body,
    extract::{InTenant, Query, Whole},
    guard::{OPERATOR, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET", OPERATOR, list, "List the tenants")
        .route("POST", OPERATOR, create, "Create a tenant")
        .route("GET /{tenant}", VIEW, show, "Show a tenant's settings, and its use of each quota")
        .route(
            "PATCH /{tenant}",
            OPERATOR,
            set,
            "Change settings by a merge patch, in which null restores a default",
        )
        .route("DELETE /{tenant}", OPERATOR, delete, "Delete a tenant with all that it has")
        .route(
            "POST /{tenant}/suspend",
            OPERATOR,
            suspend,
            "Interrupt a tenant's runs, and start no more",
        )
        .route("POST /{tenant}/resume", OPERATOR, resume, "End a suspension");
}

async fn list(Whole(scheduler): Whole, Query(page): Query<PageQuery>) -> Listed<TenantDef> {
    Ok(Json(scheduler.tenants("", page).await?))
}

async fn create(Whole(scheduler): Whole, Body(new): Body<NewTenant>) -> Answer<TenantDetail> {
    Ok(Json(scheduler.create_tenant(&new.name, new.settings).await?.detail().await?))
}

async fn show(InTenant(tenant): InTenant) -> Answer<TenantDetail> {
    Ok(Json(tenant.detail().await?))
}

async fn set(
    Whole(scheduler): Whole,
    InTenant(tenant): InTenant,
    Body(patch): Body<Map<String, Value>>,
) -> Answer<TenantDetail> {
    scheduler.set_tenant(tenant.name(), patch).await?;
    Ok(Json(tenant.detail().await?))
}

async fn delete(Whole(scheduler): Whole, InTenant(tenant): InTenant) -> Done {
    scheduler.delete_tenant(tenant.name()).await?;
    Ok(NoContent)
}

async fn suspend(Whole(scheduler): Whole, InTenant(tenant): InTenant) -> Done {
    scheduler.suspend_tenant(tenant.name()).await?;
    Ok(NoContent)
}

async fn resume(Whole(scheduler): Whole, InTenant(tenant): InTenant) -> Done {
    scheduler.resume_tenant(tenant.name()).await?;
    Ok(NoContent)
}
