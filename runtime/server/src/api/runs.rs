use axum::{
    Json, Router,
    routing::{get, post},
};
use tickcell_host::Scheduler;
use tickcell_model::{
    Run, RunId,
    api::{Fired, Interrupted, Log, LogQuery, Page, RunQuery},
};

use super::Answer;
use crate::extract::{InTenant, PathRun, Query};

pub(super) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/runs", get(list))
        .route("/runs/{id}", get(show))
        .route("/runs/{id}/logs", get(logs))
        .route("/runs/{id}/interrupt", post(interrupt))
        .route("/runs/{id}/retry", post(retry))
}

async fn list(
    InTenant(tenant): InTenant,
    Query(query): Query<RunQuery>,
) -> Answer<Page<Run, RunId>> {
    Ok(Json(tenant.runs(query).await?))
}

async fn show(InTenant(tenant): InTenant, PathRun(id): PathRun) -> Answer<Run> {
    Ok(Json(tenant.run(id).await?))
}

async fn logs(
    InTenant(tenant): InTenant,
    PathRun(id): PathRun,
    Query(query): Query<LogQuery>,
) -> Answer<Log> {
    Ok(Json(tenant.log(id, query.after).await?))
}

async fn interrupt(InTenant(tenant): InTenant, PathRun(id): PathRun) -> Answer<Interrupted> {
    tenant.interrupt_run(id).await?;
    Ok(Json(Interrupted { runs: vec![id] }))
}

async fn retry(InTenant(tenant): InTenant, PathRun(id): PathRun) -> Answer<Fired> {
    Ok(Json(tenant.retry(id).await?))
}
