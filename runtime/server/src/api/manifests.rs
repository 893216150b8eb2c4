use axum::{
    Json, Router,
    extract::Request,
    routing::{get, post},
};
use tickcell_host::Scheduler;
use tickcell_model::{
    MAX_MODULE_SIZE, Manifest,
    api::{Applied, Apply, UploadQuery, Uploaded},
};

use super::Answer;
use crate::extract::{Body, InTenant, Query, read_body};

/// The largest manifest file, as JSON with its defaults written out.
const MAX_MANIFEST_MIB: u64 = 256;

pub(super) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/code", post(upload))
        .route("/apply", post(apply))
        .route("/export", get(export))
}

async fn upload(
    InTenant(tenant): InTenant,
    Query(query): Query<UploadQuery>,
    request: Request,
) -> Answer<Uploaded> {
    let code = read_body(request, MAX_MODULE_SIZE).await?;
    let hash =
        if query.dry_run { tenant.check_code(code).await } else { tenant.upload(code).await };
    Ok(Json(Uploaded { hash: hash? }))
}

async fn apply(
    InTenant(tenant): InTenant,
    Body(apply): Body<Apply, MAX_MANIFEST_MIB>,
) -> Answer<Applied> {
    Ok(Json(tenant.apply(apply).await?))
}

async fn export(InTenant(tenant): InTenant) -> Answer<Manifest> {
    Ok(Json(tenant.export().await?))
}
