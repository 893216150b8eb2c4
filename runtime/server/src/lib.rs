//! tickcell's HTTP API and its console. They call only the scheduler's public API, and ask for a
//! token, on loopback too. The API answers every error with an RFC 9457 problem document.
//!
//! A [`Server`] has the routes, and serves them on listeners, with [`Tls`] or without.

mod api;
mod body;
mod console;
mod extract;
mod forward;
mod guard;
mod listen;
mod metrics;
mod openapi;
mod problem;
mod throttle;
mod tls;
mod token;
mod workers;
mod xxl_job;

use std::{io, sync::Arc, time::Duration};

use axum::{Router, http::StatusCode, middleware, routing::get};
use console::Sessions;
use forward::Relay;
use problem::HttpError;
use throttle::Throttles;
use tickcell_host::Scheduler;
pub use tls::Tls;
pub use token::Token;

#[derive(Clone)]
pub struct Server {
    router: Router,
    app: App,
}

/// What every handler can reach.
#[derive(Clone)]
struct App {
    scheduler: Scheduler,
    operator_tokens: Arc<[Token]>,
    throttles: Arc<Throttles>,
    sessions: Arc<Sessions>,
    relay: Arc<Relay>,
    patience: Duration,
}

impl App {
    fn is_operators(&self, token: &str) -> bool {
        self.operator_tokens.iter().any(|own| own.is(token))
    }
}

impl Server {
    pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(10);

    /// Any of `operator_tokens` opens all of the API, and the nodes of a cluster have the first in
    /// common. A client has `patience` for its handshake, for a request's head, and for each pause
    /// in sending or in receiving.
    pub fn new(scheduler: Scheduler, operator_tokens: Vec<Token>, patience: Duration) -> Self {
        let app = App {
            scheduler,
            operator_tokens: operator_tokens.into(),
            throttles: Arc::default(),
            sessions: Arc::default(),
            relay: Arc::default(),
            patience,
        };
        let router = api::routes(&app)
            .merge(console::routes(&app))
            .merge(workers::routes())
            .merge(xxl_job::routes())
            .route("/healthz", get(async || "ok\n"))
            .route("/metrics", get(metrics::scrape))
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
            .with_state(app.clone());
        let router = match app.scheduler.node() {
            Some(_) => router.layer(middleware::from_fn_with_state(app.clone(), forward::forward)),
            None => router,
        };
        Self { router, app }
    }

    /// A path that signs its first visitor in to the console as the operator, for a quarter of an hour.
    pub fn one_time_link(&self) -> io::Result<String> {
        let code = self.app.sessions.new_code(self.app.scheduler.now())?;
        Ok(format!("/sign-in?code={}", code.expose()))
    }
}
