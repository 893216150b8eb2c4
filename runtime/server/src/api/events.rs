use std::time::Duration;

use axum::{
    extract::State,
    http::StatusCode,
    response::sse::{Event, Sse},
};
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use tickcell_model::{Role, api::EventQuery};
use tokio::time::timeout;

use crate::{
    App,
    body::parse_json,
    extract::{InTenant, Query},
    guard::VIEW,
    openapi::{Api, Operation, Output},
    problem::HttpError,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /events", VIEW, follow, "Follow the events, as server-sent events");
}

/// Keeps proxies from closing a quiet stream, and ends one whose token is no longer good.
const HEARTBEAT: Duration = Duration::from_secs(15);

type Events = Sse<BoxStream<'static, Result<Event, axum::Error>>>;

async fn follow(
    State(app): State<App>,
    InTenant(tenant): InTenant,
    Query(query): Query<EventQuery>,
) -> Result<Events, HttpError> {
    let place =
        app.throttles.of_caller(&tenant).map(|throttle| throttle.admit_stream()).transpose()?;
    let events = tenant.events(parse_json(query.filter.unwrap_or_default().as_bytes())?);
    let events = stream::unfold((events, tenant, place), async |(mut events, tenant, place)| {
        let event = match timeout(HEARTBEAT, events.next()).await {
            Ok(event) => Event::default().json_data(event?),
            Err(_) => Ok(Event::DEFAULT_KEEP_ALIVE),
        };
        tenant.require(Role::View).ok().map(|()| (event, (events, tenant, place)))
    });
    Ok(Sse::new(events.boxed()))
}

impl Output for Events {
    fn describe(operation: &mut Operation) {
        let each = operation.schema::<tickcell_model::Event>();
        let schema = serde_json::json!({ "type": "string", "x-data": each });
        operation.answer(StatusCode::OK, Some(("text/event-stream", schema)));
    }
}
