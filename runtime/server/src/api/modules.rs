use axum::{Json, response::NoContent};
use tickcell_model::api::{ModuleDetail, ModuleSummary, PageQuery, WhichVersion};

use super::{Answer, Done, Listed};
use crate::{
    body::{Body, Wasm},
    extract::{InTenant, PathName, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /modules", VIEW, list, "List the modules")
        .route(
            "GET /modules/{name}",
            VIEW,
            show,
            "Show a module's versions, and the jobs that use it",
        )
        .route("PUT /modules/{name}", ADMIN, upload, "Make a Wasm binary a module's newest version")
        .route(
            "DELETE /modules/{name}",
            ADMIN,
            delete,
            "Delete a module, or one version, that no job uses",
        )
        .route(
            "POST /modules/{name}/rollback",
            ADMIN,
            roll_back,
            "Make an earlier version's code the newest",
        );
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<ModuleSummary> {
    Ok(Json(page.cut(tenant.modules().await?, |module| module.name.as_str())))
}

async fn show(InTenant(tenant): InTenant, PathName(name): PathName) -> Answer<ModuleDetail> {
    Ok(Json(tenant.module(&name).await?))
}

async fn upload(PathName(name): PathName, Wasm(upload): Wasm) -> Answer<ModuleSummary> {
    Ok(Json(upload.store_as(name).await?))
}

async fn delete(
    InTenant(tenant): InTenant,
    PathName(name): PathName,
    Query(which): Query<WhichVersion>,
) -> Done {
    tenant.delete_module(&name, which.version).await?;
    Ok(NoContent)
}

async fn roll_back(
    InTenant(tenant): InTenant,
    PathName(name): PathName,
    Body(to): Body<WhichVersion>,
) -> Answer<ModuleDetail> {
    Ok(Json(tenant.roll_back(&name, to.version).await?))
}
