use axum::{
    Json, Router,
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Map, Value};
use tickcell_host::Scheduler;
use tickcell_model::{JobDataMap, api::Status};

use super::{Answer, Done};
use crate::extract::{Body, InTenant};

pub(super) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/status", get(status))
        .route("/context", get(context).patch(edit_context))
        .route("/clear", post(clear))
}

async fn status(InTenant(tenant): InTenant) -> Answer<Status> {
    Ok(Json(tenant.status().await?))
}

async fn context(InTenant(tenant): InTenant) -> Answer<JobDataMap> {
    Ok(Json(tenant.context().await?))
}

async fn edit_context(
    InTenant(tenant): InTenant,
    Body(edits): Body<Map<String, Value>>,
) -> Answer<JobDataMap> {
    Ok(Json(tenant.edit_context(edits).await?))
}

async fn clear(InTenant(tenant): InTenant) -> Done {
    tenant.clear().await?;
    Ok(StatusCode::NO_CONTENT)
}
