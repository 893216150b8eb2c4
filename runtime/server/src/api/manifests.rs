use axum::Json;
use tickcell_model::{
    Manifest,
    api::{Applied, Apply, UploadQuery, Uploaded},
};

use super::Answer;
use crate::{
    body::{Body, Wasm},
    extract::{InTenant, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("POST /code", ADMIN, upload, "Upload a Wasm binary that a manifest is about to name")
        .route("POST /apply", ADMIN, apply, "Apply all of a manifest, or none of it")
        .route("GET /export", VIEW, export, "Show all jobs, triggers and calendars as a manifest");
}

async fn upload(Query(query): Query<UploadQuery>, Wasm(upload): Wasm) -> Answer<Uploaded> {
    let hash = if query.dry_run { upload.check().await } else { upload.store().await };
    Ok(Json(Uploaded { hash: hash? }))
}

async fn apply(InTenant(tenant): InTenant, Body(apply): Body<Apply, true>) -> Answer<Applied> {
    Ok(Json(tenant.apply(apply).await?))
}

async fn export(InTenant(tenant): InTenant) -> Answer<Manifest> {
    Ok(Json(tenant.export().await?))
}
