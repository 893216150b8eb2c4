use axum::{Json, extract::State, response::NoContent};
use tickcell_model::{
    TimeSpan, TokenInfo,
    api::{CreatedToken, NewToken, PageQuery},
};

use super::{Answer, Done, Listed};
use crate::{
    App,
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

async fn create(
    State(app): State<App>,
    InTenant(tenant): InTenant,
    Body(mut new): Body<NewToken>,
) -> Answer<CreatedToken> {
    // An expiry would mean nothing if a token could make one that outlives it.
    if let Some(own) = tenant.token() {
        let left = own.expires_at.since(app.scheduler.now()).as_secs();
        if new.expires_in.duration().as_secs() >= left {
            new.expires_in = TimeSpan::from_secs(left);
        }
    }
    Ok(Json(tenant.create_token(new).await?))
}

async fn revoke(InTenant(tenant): InTenant, PathName(id): PathName) -> Done {
    tenant.revoke_token(&id).await?;
    Ok(NoContent)
}
