use axum::{Json, response::NoContent};
use serde_json::{Map, Value};
use tickcell_model::{
    AuditEntry, JobDataMap, Timestamp, Usage,
    api::{ActivityQuery, ActivitySeries, AuditQuery, Overview, Page, Status, UsageQuery},
};

use super::{Answer, Done};
use crate::{
    body::Body,
    extract::{InTenant, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /status", VIEW, status, "Count the jobs, triggers and runs")
        .route(
            "GET /overview",
            VIEW,
            overview,
            "Show what fails, what is running and what fires next",
        )
        .route(
            "GET /activity",
            VIEW,
            activity,
            "Count outcomes and lateness by the minute, hour or day",
        )
        .route("GET /usage", VIEW, usage, "List what was used, by the hour")
        .route("GET /audit", ADMIN, audit, "List who changed what, newest first")
        .route("GET /context", VIEW, context, "Show the map that all jobs can read")
        .route("PATCH /context", ADMIN, edit_context, "Set keys of that map; null removes one")
        .route("POST /clear", ADMIN, clear, "Delete all jobs, triggers and calendars");
}

async fn status(InTenant(tenant): InTenant) -> Answer<Status> {
    Ok(Json(tenant.status().await?))
}

async fn overview(InTenant(tenant): InTenant) -> Answer<Overview> {
    Ok(Json(tenant.overview().await?))
}

async fn activity(
    InTenant(tenant): InTenant,
    Query(query): Query<ActivityQuery>,
) -> Answer<ActivitySeries> {
    Ok(Json(ActivitySeries { periods: tenant.activity(query.period).await? }))
}

async fn usage(
    InTenant(tenant): InTenant,
    Query(query): Query<UsageQuery>,
) -> Answer<Page<Usage, Timestamp>> {
    Ok(Json(tenant.usage(query).await?))
}

async fn audit(
    InTenant(tenant): InTenant,
    Query(query): Query<AuditQuery>,
) -> Answer<Page<AuditEntry, u64>> {
    Ok(Json(tenant.audit(query).await?))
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
    Ok(NoContent)
}
