use axum::{Json, response::NoContent};
use tickcell_model::{
    SecretInfo,
    api::{PageQuery, SecretValue},
};

use super::{Answer, Done, Listed};
use crate::{
    body::Body,
    extract::{InTenant, PathName, Query},
    guard::{ADMIN, VIEW},
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /secrets", VIEW, list, "List the secrets' names")
        .route("PUT /secrets/{name}", ADMIN, set, "Set a secret")
        .route("DELETE /secrets/{name}", ADMIN, delete, "Delete a secret");
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<SecretInfo> {
    Ok(Json(page.cut(tenant.secrets().await?, |secret| secret.name.as_str())))
}

async fn set(
    InTenant(tenant): InTenant,
    PathName(name): PathName,
    Body(secret): Body<SecretValue>,
) -> Answer<SecretInfo> {
    Ok(Json(tenant.set_secret(&name, &secret.value).await?))
}

async fn delete(InTenant(tenant): InTenant, PathName(name): PathName) -> Done {
    tenant.delete_secret(&name).await?;
    Ok(NoContent)
}
