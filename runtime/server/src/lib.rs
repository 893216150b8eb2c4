//! tickcell's HTTP API. It calls only the scheduler's public API, asks every request for a bearer
//! token, on loopback too, and answers every error with an RFC 9457 problem document.
//!
//! A [`Server`] has the routes, and serves them on listeners, with [`Tls`] or without.

mod api;
mod body;
mod extract;
mod guard;
mod listen;
mod openapi;
mod problem;
mod throttle;
mod tls;
mod token;

use std::{sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, routing::get};
use problem::HttpError;
use throttle::Throttles;
use tickcell_host::Scheduler;
pub use tls::Tls;
pub use token::Token;

#[derive(Clone)]
pub struct Server {
    router: Router,
    patience: Duration,
}

/// What every handler can reach.
#[derive(Clone)]
struct App {
    scheduler: Scheduler,
    operator_tokens: Arc<[Token]>,
    throttles: Arc<Throttles>,
    patience: Duration,
}

impl Server {
    pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);

    /// Any of `operator_tokens` opens all of the API. A client has `patience` for its handshake,
    /// for a request's head, and for each pause in sending or in receiving.
    pub fn new(scheduler: Scheduler, operator_tokens: Vec<Token>, patience: Duration) -> Self {
        let app = App {
            scheduler,
            operator_tokens: operator_tokens.into(),
            throttles: Arc::default(),
            patience,
        };
        let router = api::routes(&app)
            .route("/healthz", get(async || "ok\n"))
            .fallback(async || {
                HttpError::new(
                    StatusCode::NOT_FOUND,
                    "there is no such route; see /api/v1/openapi.json",
                )
            })
            .method_not_allowed_fallback(async || {
                HttpError::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "this route does not take that method",
                )
            })
            .with_state(app);
        Self { router, patience }
    }
}
