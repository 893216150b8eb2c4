use axum::{Json, response::NoContent};
use tickcell_model::{
    ChannelSpec,
    api::{ChannelDetail, IfExists, PageQuery},
};

use super::{Answer, Done, Listed};
use crate::{
    body::Named,
    extract::{InTenant, PathName, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /channels", VIEW, list, "List the channels for alerts")
        .route("GET /channels/{name}", VIEW, show, "Show a channel, and how its last delivery went")
        .route("PUT /channels/{name}", ADMIN, put, "Create or replace a channel")
        .route("DELETE /channels/{name}", ADMIN, delete, "Delete a channel that no job uses")
        .route("POST /channels/{name}/test", ADMIN, test, "Put a test into a channel's queue");
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<ChannelDetail> {
    Ok(Json(page.cut(tenant.channels().await?, |channel| channel.name.as_str())))
}

async fn show(InTenant(tenant): InTenant, PathName(name): PathName) -> Answer<ChannelDetail> {
    Ok(Json(tenant.channel(&name).await?))
}

async fn put(
    InTenant(tenant): InTenant,
    PathName(name): PathName,
    spec: Named<ChannelSpec>,
) -> Answer<ChannelDetail> {
    Ok(Json(tenant.add_channel(spec.with([("name", name.as_str())])?, IfExists::Replace).await?))
}

async fn delete(InTenant(tenant): InTenant, PathName(name): PathName) -> Done {
    tenant.delete_channel(&name).await?;
    Ok(NoContent)
}

async fn test(InTenant(tenant): InTenant, PathName(name): PathName) -> Done {
    tenant.test_channel(&name).await?;
    Ok(NoContent)
}
