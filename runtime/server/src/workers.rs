//! The routes of [`tickcell_model::worker`]'s protocol. Each takes a pool's token.

use axum::{
    Json, Router,
    extract::{FromRequestParts, Request, State},
    http::request::Parts,
    response::NoContent,
    routing::{delete, get, post},
};
use tickcell_host::WorkerSession;
use tickcell_model::{
    Refusal, Size, Value,
    api::NodeId,
    worker::{Joined, Orders},
};

use crate::{
    App,
    body::read_json,
    extract::{PathRun, parameter},
    guard::bearer_token,
    problem::HttpError,
};

pub(crate) const PREFIX: &str = "/api/v1/workers";
const NODES: &str = "/api/v1/workers/nodes";
const MAX_SMALL: Size = Size::kib(4);
/// Room for a run's writes and its log, with each byte escaped.
const MAX_LARGE: Size = Size::mib(16);

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route(PREFIX, post(join))
        .route(NODES, post(nodes))
        .route("/api/v1/workers/{session}", delete(leave))
        .route("/api/v1/workers/{session}/poll", post(poll))
        .route("/api/v1/workers/{session}/news", post(tell))
        .route("/api/v1/workers/{session}/call", post(call))
        .route("/api/v1/workers/{session}/code/{id}", get(code))
}

pub(crate) fn is_in_session(path: &str) -> bool {
    ![PREFIX, NODES].contains(&path)
}

struct Session(WorkerSession);

impl FromRequestParts<App> for Session {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, HttpError> {
        let session = parameter::<String>(parts, "session").await?.unwrap_or_default();
        Ok(Self(app.scheduler.worker_session(bearer_token(&parts.headers)?, &session)?))
    }
}

async fn nodes(
    State(app): State<App>,
    parts: Parts,
    request: Request,
) -> Result<Json<Vec<NodeId>>, HttpError> {
    let join = read_json(request, MAX_SMALL, &app).await?;
    Ok(Json(app.scheduler.nodes_for(bearer_token(&parts.headers)?, &join)?))
}

async fn join(
    State(app): State<App>,
    parts: Parts,
    request: Request,
) -> Result<Json<Joined>, HttpError> {
    let join = read_json(request, MAX_SMALL, &app).await?;
    Ok(Json(app.scheduler.join_pool(bearer_token(&parts.headers)?, join)?))
}

async fn leave(Session(session): Session) -> NoContent {
    session.leave();
    NoContent
}

async fn poll(
    State(app): State<App>,
    Session(session): Session,
    request: Request,
) -> Result<Json<Orders>, HttpError> {
    Ok(Json(session.poll(read_json(request, MAX_SMALL, &app).await?).await))
}

async fn tell(
    State(app): State<App>,
    Session(session): Session,
    request: Request,
) -> Result<NoContent, HttpError> {
    let _turn = session.turn_for_a_body().await;
    session.tell(read_json(request, MAX_LARGE, &app).await?);
    Ok(NoContent)
}

async fn call(
    State(app): State<App>,
    Session(session): Session,
    request: Request,
) -> Result<Json<Result<Value, Refusal>>, HttpError> {
    let turn = session.turn_for_a_body().await;
    let call = read_json(request, MAX_LARGE, &app).await?;
    drop(turn);
    Ok(Json(session.call(call).await))
}

async fn code(Session(session): Session, PathRun(ticket): PathRun) -> Result<Vec<u8>, HttpError> {
    Ok(session.code(ticket.0).await?)
}
