use axum::{
    Router,
    response::sse::{Event, KeepAlive, Sse},
    routing::get,
};
use futures_util::{Stream, stream};
use tickcell_host::Scheduler;
use tickcell_model::api::EventQuery;

use crate::{
    extract::{InTenant, Query, parse_json},
    problem::HttpError,
};

pub(super) fn routes() -> Router<Scheduler> {
    Router::new().route("/events", get(follow))
}

async fn follow(
    InTenant(tenant): InTenant,
    Query(EventQuery { filter }): Query<EventQuery>,
) -> Result<Sse<impl Stream<Item = Result<Event, axum::Error>>>, HttpError> {
    let events = tenant.events(parse_json(filter.unwrap_or_default().as_bytes())?);
    let events = stream::unfold(events, async |mut events| {
        Some((Event::default().json_data(events.next().await?), events))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
