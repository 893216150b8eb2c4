use axum::{
    Json, Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde_json::{Map, Value};
use tickcell_host::Scheduler;
use tickcell_model::{
    JobDataMap, Key,
    api::{Fire, Fired, Interrupted, JobDetail, JobSummary, KeyQuery, Page, TriggerDetail},
};

use super::{Answer, Done};
use crate::{
    extract::{Body, InTenant, PathKey, Query},
    problem::HttpError,
};

pub(super) fn routes() -> Router<Scheduler> {
    let one = Router::new()
        .route("/", get(show).delete(delete))
        .route("/triggers", get(triggers))
        .route("/data", get(data).patch(edit_data))
        .route("/fire", post(fire))
        .route("/pause", post(pause))
        .route("/resume", post(resume))
        .route("/interrupt", post(interrupt));
    Router::new().route("/jobs", get(list)).nest("/jobs/{group}/{name}", one)
}

async fn list(
    InTenant(tenant): InTenant,
    Query(query): Query<KeyQuery>,
) -> Answer<Page<JobSummary, Key>> {
    Ok(Json(tenant.jobs(query).await?))
}

async fn show(InTenant(tenant): InTenant, PathKey(job): PathKey) -> Answer<JobDetail> {
    Ok(Json(tenant.job(&job).await?))
}

async fn delete(InTenant(tenant): InTenant, PathKey(job): PathKey) -> Done {
    tenant.delete_job(&job).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn triggers(
    InTenant(tenant): InTenant,
    PathKey(job): PathKey,
    Query(query): Query<KeyQuery>,
) -> Answer<Page<TriggerDetail, Key>> {
    Ok(Json(tenant.job_triggers(&job, query).await?))
}

async fn data(InTenant(tenant): InTenant, PathKey(job): PathKey) -> Answer<JobDataMap> {
    Ok(Json(tenant.job_data(&job).await?))
}

async fn edit_data(
    InTenant(tenant): InTenant,
    PathKey(job): PathKey,
    Body(edits): Body<Map<String, Value>>,
) -> Answer<JobDataMap> {
    Ok(Json(tenant.edit_data(&job, edits).await?))
}

async fn fire(
    InTenant(tenant): InTenant,
    PathKey(job): PathKey,
    Body(Fire { data, wait }): Body<Fire>,
) -> Result<Response, HttpError> {
    if wait {
        return Ok(Json(tenant.fire_and_wait(&job, data).await?).into_response());
    }
    let firing = tenant.fire(&job, data).await?;
    Ok((StatusCode::ACCEPTED, Json(Fired { job, firing })).into_response())
}

async fn pause(InTenant(tenant): InTenant, PathKey(job): PathKey) -> Done {
    tenant.pause_job(&job).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn resume(InTenant(tenant): InTenant, PathKey(job): PathKey) -> Done {
    tenant.resume_job(&job).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn interrupt(InTenant(tenant): InTenant, PathKey(job): PathKey) -> Answer<Interrupted> {
    Ok(Json(Interrupted { runs: tenant.interrupt_job(&job).await? }))
}
