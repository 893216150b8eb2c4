use axum::{
    Json, Router,
    http::StatusCode,
    routing::{get, post},
};
use serde_json::{Map, Value, json};
use tickcell_host::Scheduler;
use tickcell_model::{
    Key, TriggerSpec,
    api::{Backfill, Backfilled, IfExists, KeyQuery, Page, TriggerDetail},
};

use super::{Answer, Done};
use crate::extract::{Body, InTenant, PathKey, Query, named};

pub(super) fn routes() -> Router<Scheduler> {
    let one = Router::new()
        .route("/", get(show).put(put).delete(delete))
        .route("/pause", post(pause))
        .route("/resume", post(resume))
        .route("/backfill", post(backfill));
    Router::new().route("/triggers", get(list).post(add)).nest("/triggers/{group}/{name}", one)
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

async fn show(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Answer<TriggerDetail> {
    Ok(Json(tenant.trigger(&key).await?))
}

async fn put(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    Body(body): Body<Map<String, Value>>,
) -> Answer<TriggerDetail> {
    let spec = named(body, [("group", json!(key.group())), ("name", json!(key.name()))])?;
    Ok(Json(tenant.add_trigger(spec, IfExists::Replace).await?))
}

async fn delete(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.delete_trigger(&key).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn pause(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.pause_trigger(&key).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn resume(InTenant(tenant): InTenant, PathKey(key): PathKey) -> Done {
    tenant.resume_trigger(&key).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn backfill(
    InTenant(tenant): InTenant,
    PathKey(key): PathKey,
    Body(range): Body<Backfill>,
) -> Answer<Backfilled> {
    Ok(Json(Backfilled { times: tenant.backfill(&key, range).await? }))
}
