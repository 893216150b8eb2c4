use axum::{Json, response::NoContent};
use tickcell_model::{
    CalendarSpec,
    api::{CalendarDetail, IfExists, PageQuery},
};

use super::{Answer, Done, Listed};
use crate::{
    body::{Body, Named},
    extract::{InTenant, PathName, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /calendars", VIEW, list, "List the calendars")
        .route("POST /calendars", ADMIN, add, "Add a calendar")
        .route("GET /calendars/{name}", VIEW, show, "Show a calendar")
        .route("PUT /calendars/{name}", ADMIN, put, "Create or replace a calendar")
        .route("DELETE /calendars/{name}", ADMIN, delete, "Delete a calendar that nothing uses");
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<CalendarDetail> {
    Ok(Json(page.cut(tenant.calendars().await?, |calendar| calendar.name.as_str())))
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
    spec: Named<CalendarSpec>,
) -> Answer<CalendarDetail> {
    Ok(Json(tenant.add_calendar(spec.with([("name", name.as_str())])?, IfExists::Replace).await?))
}

async fn delete(InTenant(tenant): InTenant, PathName(name): PathName) -> Done {
    tenant.delete_calendar(&name).await?;
    Ok(NoContent)
}
