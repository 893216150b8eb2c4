use axum::{Json, response::NoContent};
use tickcell_model::{
    Key, TriggerSpec,
    api::{
        Backfill, Backfilled, BatchAdded, IfExists, KeyQuery, Page, TriggerBatch, TriggerDetail,
    },
};

use super::{Answer, Done};
use crate::{
    body::{Body, Named},
    extract::{InTenant, PathKey, Query},
    guard::{ADMIN, OPERATE, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /triggers", VIEW, list, "List the triggers")
        .route("POST /triggers", ADMIN, add, "Add a trigger to the job that it names")
        .route("POST /triggers/batch", ADMIN, add_many, "Add many triggers, all or none")
        .route("GET /triggers/{group}/{name}", VIEW, show, "Show a trigger")
        .route("PUT /triggers/{group}/{name}", ADMIN, put, "Create or reschedule a trigger")
        .route("DELETE /triggers/{group}/{name}", ADMIN, delete, "Delete a trigger")
        .route("POST /triggers/{group}/{name}/pause", OPERATE, pause, "Pause a trigger")
        .route("POST /triggers/{group}/{name}/resume", OPERATE, resume, "Resume a trigger")
        .route(
            "POST /triggers/{group}/{name}/backfill",
            OPERATE,
            backfill,
            "Fire for the times of a past range",
        );
}

async fn list(
    InTenant(tenant): InTenant,
    Query(query): Query<KeyQuery>,
) -> Answer<Page<TriggerDetail, Key>> {
    Ok(Json(tenant.triggers(query).await?))
}

async fn add(InTenant(tenant): InTenant, Body(spec): Body<TriggerSpec>) -> Answer<TriggerDetail> {
    Ok(Json(tenant.add_trigger(spec, IfExists::Fail).await?))
}

async fn add_many(
    InTenant(tenant): InTenant,
    Body(batch): Body<TriggerBatch, true>,
) -> Answer<BatchAdded> {
    Ok(Json(tenant.add_triggers(batch.triggers, batch.if_exists).await?))
}

async fn show(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Answer<TriggerDetail> {
    Ok(Json(tenant.trigger(&key).await?))
}

async fn put(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    spec: Named<TriggerSpec>,
) -> Answer<TriggerDetail> {
    let spec = spec.with([("group", key.group()), ("name", key.name())])?;
    Ok(Json(tenant.add_trigger(spec, IfExists::Replace).await?))
}

async fn delete(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.delete_trigger(&key).await?;
    Ok(NoContent)
}

async fn pause(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.pause_trigger(&key).await?;
    Ok(NoContent)
}

async fn resume(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.resume_trigger(&key).await?;
    Ok(NoContent)
}

async fn backfill(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    Body(range): Body<Backfill>,
) -> Answer<Backfilled> {
    Ok(Json(Backfilled { times: tenant.backfill(&key, range).await? }))
}
