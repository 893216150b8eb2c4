//! In a cluster, what stands before all routes: a request goes to the node that has its tenant.
//! That node checks it as if it had come there first.

mod destination;
mod relay;

use std::time::Duration;

use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{Method, header},
    middleware::Next,
    response::Response,
};
use destination::Destination;
pub(crate) use relay::Relay;
use relay::{Failure, Unsent};
use tickcell_host::{Location, Visit};
use tickcell_model::{Name, Refusal, Size, api::Status};
use tokio::time::{Instant, sleep, timeout};

use crate::{App, guard::bearer_token, problem::HttpError};

/// With the default lease, this outlasts the death of a node.
const PATIENCE: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A list of tenants does not wait longer for the figures of one.
const STATUS_PATIENCE: Duration = Duration::from_secs(1);
const MAX_STATUS: Size = Size::kib(64);

pub(crate) async fn forward(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let _passage = app.scheduler.passage();
    let (destination, request) = Destination::of(&app, request).await?;
    let (parts, body) = request.into_parts();
    let (body, deadline, mut pause) = (Unsent::new(body), Instant::now() + PATIENCE, FIRST_PAUSE);
    let (why, outcome) = loop {
        let why = match destination.locate(&app).await? {
            Location::Here(_visit) => {
                return Ok(next.run(Request::from_parts(parts, body.take())).await);
            }
            Location::Moving => "its tenant is on its way to another node".into(),
            Location::At(peer) => match app.relay.send(&app, &peer, &parts, &body).await {
                Ok(response) => return Ok(response),
                Err(Failure::NotSent(why)) => why,
                Err(Failure::Unanswered(why)) if parts.method == Method::GET => why,
                Err(Failure::Unanswered(why)) => {
                    break (why, "it is unknown whether this took effect");
                }
                Err(Failure::Astray(why)) => break (why, "nothing was done"),
            },
        };
        if Instant::now() > deadline {
            break (why, "nothing was done, so try again");
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    };
    // Where the nodes are, is the operator's business.
    let is_operator = bearer_token(&parts.headers).is_ok_and(|token| app.is_operators(token));
    let why = if is_operator { &why } else { "the node that has to answer this is away" };
    Err(Refusal::Unavailable(format!("{why}; {outcome}")).into())
}

/// For the operator, from whichever node has the tenant.
pub(crate) async fn status_of(app: &App, tenant: &Name) -> Option<Status> {
    let ask = async |peer| {
        let token = format!("Bearer {}", app.operator_tokens.first()?.expose());
        let request = Request::get(format!("/api/v1/tenants/{tenant}/status"));
        let (parts, ()) = request.header(header::AUTHORIZATION, token).body(()).ok()?.into_parts();
        let response =
            app.relay.send(app, &peer, &parts, &Unsent::new(Body::empty())).await.ok()?;
        serde_json::from_slice(&to_bytes(response.into_body(), MAX_STATUS.bytes()).await.ok()?).ok()
    };
    match app.scheduler.locate(tenant).await.ok()? {
        Location::Here(_visit) => app.scheduler.tenant(tenant).ok()?.status().await.ok(),
        Location::At(peer) => timeout(STATUS_PATIENCE, ask(peer)).await.ok()?,
        Location::Moving => None,
    }
}

fn here() -> Location {
    Location::Here(Visit::default())
}
