//! The admin's side of xxl-job's protocol, whose every answer has the HTTP status 200.

use axum::{
    Json, Router,
    extract::{Request, State},
    http::{HeaderMap, request::Parts},
    routing::any,
};
use serde_json::{Value, json};
use tickcell_model::{Refusal, Size, shorten, xxl_job::Registration};

use crate::{App, body::read_json, problem::HttpError};

pub(crate) const PREFIX: &str = "/xxl-job-admin/";
const TOKEN_HEADER: &str = "XXL-JOB-ACCESS-TOKEN";
const MAX_REGISTRATION: Size = Size::kib(16);
/// An executor sends all that it has at once, each with a message of up to 50,000 characters.
const MAX_CALLBACKS: Size = Size::mib(4);

pub(crate) fn routes() -> Router<App> {
    Router::new().route(&format!("{PREFIX}{{*method}}"), any(answer))
}

pub(crate) fn token(headers: &HeaderMap) -> &str {
    headers.get(TOKEN_HEADER).and_then(|token| token.to_str().ok()).unwrap_or_default().trim()
}

async fn answer(State(app): State<App>, parts: Parts, request: Request) -> Json<Value> {
    Json(match carry_out(&app, &parts, request).await {
        Ok(()) => json!({ "code": 200, "msg": null }),
        Err(error) => json!({ "code": 500, "msg": error.detail }),
    })
}

async fn carry_out(app: &App, parts: &Parts, request: Request) -> Result<(), HttpError> {
    let admin = app.scheduler.xxl_job_admin(token(&parts.headers))?;
    // An admin's address that ends in a slash gives two.
    let method = parts.uri.path().trim_start_matches(PREFIX).trim_start_matches('/');
    if parts.method != "POST" {
        return Err(HttpError::bad_request("every call is a POST"));
    }
    let registration = async |request| {
        let it: Registration = read_json(request, MAX_REGISTRATION, app).await?;
        let is_an_executor = it.registry_group == "EXECUTOR";
        is_an_executor
            .then_some(it)
            .ok_or_else(|| HttpError::bad_request("registryGroup must be EXECUTOR"))
    };
    Ok(match method {
        "api/registry" => {
            let it = registration(request).await?;
            admin.register(&it.registry_key, &it.registry_value).await
        }
        "api/registryRemove" => {
            let it = registration(request).await?;
            admin.deregister(&it.registry_key, &it.registry_value).await
        }
        "api/callback" => admin.call_back(read_json(request, MAX_CALLBACKS, app).await?).await,
        other => Err(Refusal::NotFound(format!("there is no call {:?}", shorten(other, 100)))),
    }?)
}
