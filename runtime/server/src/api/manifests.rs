use axum::{Json, Router, extract::Request, routing::post};
use tickcell_host::Scheduler;
use tickcell_model::{
    MAX_MODULE_SIZE,
    api::{Applied, Apply, Uploaded},
};

use super::Answer;
use crate::extract::{Body, InTenant, read_body};

/// The largest manifest file, as JSON with its defaults written out.
const MAX_MANIFEST_MIB: u64 = 256;

pub(super) fn routes() -> Router<Scheduler> {
    Router::new().route("/code", post(upload)).route("/apply", post(apply))
}

async fn upload(InTenant(tenant): InTenant, request: Request) -> Answer<Uploaded> {
    let code = read_body(request, MAX_MODULE_SIZE).await?;
    Ok(Json(Uploaded { hash: tenant.upload(code).await? }))
}

async fn apply(
    InTenant(tenant): InTenant,
    Body(apply): Body<Apply, MAX_MANIFEST_MIB>,
) -> Answer<Applied> {
    Ok(Json(tenant.apply(apply).await?))
}
