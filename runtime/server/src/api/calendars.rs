use axum::{Json, Router, http::StatusCode, routing::get};
use serde_json::{Map, Value, json};
use tickcell_host::Scheduler;
use tickcell_model::{
    CalendarSpec,
    api::{CalendarDetail, IfExists},
};

use super::{Answer, Done};
use crate::extract::{Body, InTenant, PathName, named};

pub(super) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/calendars", get(list).post(add))
        .route("/calendars/{name}", get(show).put(put).delete(delete))
}

async fn list(InTenant(tenant): InTenant) -> Answer<Vec<CalendarDetail>> {
    Ok(Json(tenant.calendars().await?))
}

async fn add(InTenant(tenant): InTenant, Body(spec): Body<CalendarSpec>) -> Answer<CalendarDetail> {
    Ok(Json(tenant.add_calendar(spec, IfExists::Fail).await?))
}

async fn show(InTenant(tenant): InTenant, PathName(name): PathName) -> Answer<CalendarDetail> {
    Ok(Json(tenant.calendar(&name).await?))
}

async fn put(
    InTenant(tenant): InTenant,
    PathName(name): PathName,
    Body(body): Body<Map<String, Value>>,
) -> Answer<CalendarDetail> {
    Ok(Json(tenant.add_calendar(named(body, [("name", json!(name))])?, IfExists::Replace).await?))
}

async fn delete(InTenant(tenant): InTenant, PathName(name): PathName) -> Done {
    tenant.delete_calendar(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}
