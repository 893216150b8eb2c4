use axum::Json;
use tickcell_model::{
    Run, RunId,
    api::{Fired, Interrupted, Log, LogQuery, Page, Relatives, RunQuery},
};

use super::Answer;
use crate::{
    extract::{InTenant, PathRun, Query},
    guard::{OPERATE, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /runs", VIEW, list, "List runs, newest first")
        .route("GET /runs/{id}", VIEW, show, "Show a run")
        .route("GET /runs/{id}/logs", VIEW, logs, "Read a run's log, as far as it has come")
        .route(
            "GET /runs/{id}/relatives",
            VIEW,
            relatives,
            "List its firing's attempts, and the runs that it set off",
        )
        .route("POST /runs/{id}/interrupt", OPERATE, interrupt, "Interrupt a live run")
        .route("POST /runs/{id}/retry", OPERATE, retry, "Give a run's firing one more attempt");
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

async fn relatives(InTenant(tenant): InTenant, PathRun(id): PathRun) -> Answer<Relatives> {
    Ok(Json(tenant.relatives(id).await?))
}

async fn interrupt(InTenant(tenant): InTenant, PathRun(id): PathRun) -> Answer<Interrupted> {
    tenant.interrupt_run(id).await?;
    Ok(Json(Interrupted { runs: vec![id] }))
}

async fn retry(InTenant(tenant): InTenant, PathRun(id): PathRun) -> Answer<Fired> {
    Ok(Json(tenant.retry(id).await?))
}
