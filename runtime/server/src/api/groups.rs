use axum::{
    Json, Router,
    routing::{get, post},
};
use tickcell_host::Scheduler;
use tickcell_model::api::{Group, Groups, GroupsChanged, Pausable};

use super::Answer;
use crate::extract::{Body, InTenant};

pub(super) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/groups", get(list))
        .route("/jobs/pause", post(pause_jobs))
        .route("/jobs/resume", post(resume_jobs))
        .route("/triggers/pause", post(pause_triggers))
        .route("/triggers/resume", post(resume_triggers))
}

async fn list(InTenant(tenant): InTenant) -> Answer<Vec<Group>> {
    Ok(Json(tenant.groups().await?))
}

async fn pause_jobs(
    InTenant(tenant): InTenant,
    Body(which): Body<Groups>,
) -> Answer<GroupsChanged> {
    Ok(Json(tenant.pause_groups(Pausable::Job, which.group).await?))
}

async fn resume_jobs(
    InTenant(tenant): InTenant,
    Body(which): Body<Groups>,
) -> Answer<GroupsChanged> {
    Ok(Json(tenant.resume_groups(Pausable::Job, which.group).await?))
}

async fn pause_triggers(
    InTenant(tenant): InTenant,
    Body(which): Body<Groups>,
) -> Answer<GroupsChanged> {
    Ok(Json(tenant.pause_groups(Pausable::Trigger, which.group).await?))
}

async fn resume_triggers(
    InTenant(tenant): InTenant,
    Body(which): Body<Groups>,
) -> Answer<GroupsChanged> {
    Ok(Json(tenant.resume_groups(Pausable::Trigger, which.group).await?))
}
