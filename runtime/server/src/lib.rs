//! tickcell's HTTP API. It calls only the scheduler's public API, asks every request for a bearer
//! token, on loopback too, and answers every error with an RFC 9457 problem document.
//!
//! [`router`] is the whole of it, for the operator's [`Token`]s.

mod api;
mod extract;
mod problem;
mod token;

use std::sync::Arc;

use axum::{Router, http::StatusCode, middleware, routing::get};
use problem::HttpError;
use tickcell_host::Scheduler;
pub use token::Token;

/// Any of `operator_tokens` opens the API.
pub fn router(scheduler: Scheduler, operator_tokens: Vec<Token>) -> Router {
    let require_token = middleware::from_fn_with_state(Arc::from(operator_tokens), token::require);
    Router::new()
        .nest("/api/v1", api::routes())
        .fallback(async || HttpError::new(StatusCode::NOT_FOUND, "there is no such route"))
        .method_not_allowed_fallback(async || {
            HttpError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
        })
        .layer(require_token)
        .route("/healthz", get(async || "ok\n"))
        .with_state(scheduler)
}
