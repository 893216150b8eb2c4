use axum::Json;
use tickcell_model::api::{Group, Groups, GroupsChanged, PageQuery, Pausable};

use super::{Answer, Listed};
use crate::{
    body::Body,
    extract::{InTenant, Query},
    guard::{OPERATE, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /groups", VIEW, list, "List the groups")
        .route("POST /jobs/pause", OPERATE, pause_jobs, "Pause groups of jobs")
        .route("POST /jobs/resume", OPERATE, resume_jobs, "Resume groups of jobs")
        .route("POST /triggers/pause", OPERATE, pause_triggers, "Pause groups of triggers")
        .route("POST /triggers/resume", OPERATE, resume_triggers, "Resume groups of triggers");
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<Group> {
    Ok(Json(page.cut(tenant.groups().await?, |group| &group.name)))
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
