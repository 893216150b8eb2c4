//! The routes under `/api/v1/tenants/{tenant}`, a file for each noun.

mod jobs;
mod manifests;
mod runs;

use axum::{Json, Router, routing::get};
use tickcell_host::Scheduler;
use tickcell_model::api::Status;

use crate::{extract::InTenant, problem::HttpError};

type Answer<T> = Result<Json<T>, HttpError>;

pub(crate) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/status", get(status))
        .merge(jobs::routes())
        .merge(manifests::routes())
        .merge(runs::routes())
}

async fn status(InTenant(tenant): InTenant) -> Answer<Status> {
    Ok(Json(tenant.status().await?))
}
