use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};
use tickcell_host::Scheduler;
use tickcell_model::api::{SchedulerInfo, Shutdown, Start};

use super::Answer;
use crate::extract::Body;

pub(super) fn routes() -> Router<Scheduler> {
    Router::new()
        .route("/scheduler", get(info))
        .route("/scheduler/start", post(start))
        .route("/scheduler/standby", post(standby))
        .route("/scheduler/shutdown", post(shut_down))
}

async fn info(State(scheduler): State<Scheduler>) -> Answer<SchedulerInfo> {
    Ok(Json(scheduler.info().await?))
}

async fn start(
    scheduler: State<Scheduler>,
    Body(Start { delay }): Body<Start>,
) -> Answer<SchedulerInfo> {
    scheduler.start_after(delay.duration());
    info(scheduler).await
}

async fn standby(scheduler: State<Scheduler>) -> Answer<SchedulerInfo> {
    scheduler.standby();
    info(scheduler).await
}

/// Answers when the shutdown has begun.
async fn shut_down(
    State(scheduler): State<Scheduler>,
    Body(Shutdown { now }): Body<Shutdown>,
) -> StatusCode {
    let closing = scheduler.clone();
    tokio::spawn(async move { closing.shut_down().await });
    scheduler.stopping().await;
    if now {
        scheduler.cut_off();
    }
    StatusCode::ACCEPTED
}
