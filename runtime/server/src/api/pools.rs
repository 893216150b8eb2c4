use axum::{Json, response::NoContent};
use tickcell_model::api::{CreatedPool, NewPool, PageQuery, PoolDetail};

use super::{Answer, Done, Listed};
use crate::{
    body::Body,
    extract::{InTenant, PathName, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /pools", VIEW, list, "List the tenant's pools, and the shared ones")
        .route("POST /pools", ADMIN, create, "Create a pool, whose token is shown only this once")
        .route("GET /pools/{name}", VIEW, show, "Show a pool with its workers")
        .route("DELETE /pools/{name}", ADMIN, delete, "Delete a pool, and shut its workers out");
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<PoolDetail> {
    Ok(Json(page.cut(tenant.pools()?, |pool| pool.info.name.as_str())))
}

async fn create(InTenant(tenant): InTenant, Body(new): Body<NewPool>) -> Answer<CreatedPool> {
    Ok(Json(tenant.create_pool(new).await?))
}

async fn show(InTenant(tenant): InTenant, PathName(name): PathName) -> Answer<PoolDetail> {
    Ok(Json(tenant.pool(&name)?))
}

async fn delete(InTenant(tenant): InTenant, PathName(name): PathName) -> Done {
    tenant.delete_pool(&name).await?;
    Ok(NoContent)
}
