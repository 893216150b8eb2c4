use axum::{Json, response::NoContent};
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Map, Value};
use tickcell_model::{
    JobDataMap, JobSpec, Key, Run, Why,
    api::{
        Fire, Fired, Interrupted, JobDetail, JobSummary, KeyQuery, Page, TriggerDetail, WhyQuery,
    },
};

use super::{Answer, Done};
use crate::{
    body::{Body, Named},
    extract::{IdempotencyKey, InTenant, PathKey, Query},
    guard::{ADMIN, OPERATE, VIEW},
    openapi::{Api, Operation, Output},
    problem::HttpError,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /jobs", VIEW, list, "List the jobs")
        .route("GET /jobs/{group}/{name}", VIEW, show, "Show a job")
        .route("PUT /jobs/{group}/{name}", ADMIN, put, "Create or replace a job")
        .route(
            "DELETE /jobs/{group}/{name}",
            ADMIN,
            delete,
            "Delete a job with its triggers and data",
        )
        .route("GET /jobs/{group}/{name}/triggers", VIEW, triggers, "List a job's triggers")
        .route(
            "GET /jobs/{group}/{name}/why",
            VIEW,
            why,
            "Tell why a job is not running, or did not",
        )
        .route("GET /jobs/{group}/{name}/data", VIEW, data, "Show a job's data")
        .route(
            "PATCH /jobs/{group}/{name}/data",
            OPERATE,
            edit_data,
            "Set keys of its data; null removes one",
        )
        .route("POST /jobs/{group}/{name}/fire", OPERATE, fire, "Fire a job now")
        .route("POST /jobs/{group}/{name}/pause", OPERATE, pause, "Pause a job")
        .route("POST /jobs/{group}/{name}/resume", OPERATE, resume, "Resume a job")
        .route("POST /jobs/{group}/{name}/interrupt", OPERATE, interrupt, "End a job's firings");
}

async fn list(
    InTenant(tenant): InTenant,
    Query(query): Query<KeyQuery>,
) -> Answer<Page<JobSummary, Key>> {
    Ok(Json(tenant.jobs(query).await?))
}

async fn show(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Answer<JobDetail> {
    Ok(Json(tenant.job(&key).await?))
}

async fn put(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    spec: Named<JobSpec>,
) -> Answer<JobDetail> {
    Ok(Json(tenant.put_job(spec.with([("group", key.group()), ("name", key.name())])?).await?))
}

async fn delete(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.delete_job(&key).await?;
    Ok(NoContent)
}

async fn triggers(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    Query(query): Query<KeyQuery>,
) -> Answer<Page<TriggerDetail, Key>> {
    Ok(Json(tenant.job_triggers(&key, query).await?))
}

async fn why(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    Query(query): Query<WhyQuery>,
) -> Answer<Why> {
    Ok(Json(match query.at {
        Some(at) => tenant.why_at(&key, at, None).await?,
        None => tenant.why(&key).await?,
    }))
}

async fn data(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Answer<JobDataMap> {
    Ok(Json(tenant.job_data(&key).await?))
}

async fn edit_data(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    Body(edits): Body<Map<String, Value>>,
) -> Answer<JobDataMap> {
    Ok(Json(tenant.edit_data(&key, edits).await?))
}

async fn fire(
    InTenant(tenant): InTenant,
    PathKey(job): PathKey,
    IdempotencyKey(key): IdempotencyKey,
    Body(fire): Body<Fire>,
) -> Result<FireAnswer, HttpError> {
    let wait = fire.wait;
    let pending = tenant.fire_with_key(&job, fire, key.as_deref()).await?;
    if wait {
        return Ok(FireAnswer::Ended(Box::new(pending.last_run().await?)));
    }
    Ok(FireAnswer::Fired(Fired { job, firing: pending.firing }))
}

async fn pause(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.pause_job(&key).await?;
    Ok(NoContent)
}

async fn resume(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.resume_job(&key).await?;
    Ok(NoContent)
}

async fn interrupt(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Answer<Interrupted> {
    Ok(Json(Interrupted { runs: tenant.interrupt_job(&key).await? }))
}

enum FireAnswer {
    Fired(Fired),
    Ended(Box<Run>),
}

impl IntoResponse for FireAnswer {
    fn into_response(self) -> Response {
        match self {
            Self::Fired(fired) => (StatusCode::ACCEPTED, Json(fired)).into_response(),
            Self::Ended(run) => Json(run).into_response(),
        }
    }
}

impl Output for FireAnswer {
    fn describe(operation: &mut Operation) {
        operation.answer_json::<Fired>(StatusCode::ACCEPTED);
        operation.answer_json::<Run>(StatusCode::OK);
    }
}
