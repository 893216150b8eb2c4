use axum::{Json, response::NoContent};
use tickcell_model::{
    TokenInfo,
    api::{CreatedToken, NewToken, PageQuery},
};

use super::{Answer, Done, Listed};
use crate::{
    body::Body,
    extract::{InTenant, PathName, Query},
    guard::ADMIN,
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /tokens", ADMIN, list, "List the tokens")
        .route("POST /tokens", ADMIN, create, "Create a token, which is shown only this once")
        .route("DELETE /tokens/{name}", ADMIN, revoke, "Revoke the token with this id");
}

async fn list(InTenant(tenant): InTenant, Query(page): Query<PageQuery>) -> Listed<TokenInfo> {
    Ok(Json(page.cut(tenant.tokens()?, |token| token.id.as_str())))
}

async fn create(InTenant(tenant): InTenant, Body(new): Body<NewToken>) -> Answer<CreatedToken> {
    Ok(Json(tenant.create_token(new).await?))
}

async fn revoke(InTenant(tenant): InTenant, PathName(id): PathName) -> Done {
    tenant.revoke_token(&id).await?;
    Ok(NoContent)
}
