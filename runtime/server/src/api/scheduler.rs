use axum::Json;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use tickcell_model::api::{Identity, SchedulerInfo, Shutdown, Start};

use super::Answer;
use crate::{
    body::Body,
    extract::{Own, Whole},
    guard::{OPERATOR, VIEW},
    openapi::{Api, Operation, Output},
    problem::HttpError,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /whoami", VIEW, whoami, "Tell whose token this is")
        .route("GET /scheduler", OPERATOR, info, "Show the scheduler's state")
        .route("POST /scheduler/start", OPERATOR, start, "End a standby, now or after a delay")
        .route("POST /scheduler/standby", OPERATOR, standby, "Start no more runs")
        .route("POST /scheduler/shutdown", OPERATOR, shut_down, "Begin to shut down");
}

async fn whoami(Own(own): Own) -> Answer<Identity> {
    let tenant = own.as_ref().map(|tenant| tenant.name().clone());
    Ok(Json(Identity { tenant, token: own.and_then(|tenant| tenant.token().cloned()) }))
}

async fn info(Whole(scheduler): Whole) -> Answer<SchedulerInfo> {
    Ok(Json(scheduler.info().await?))
}

async fn start(
    Whole(scheduler): Whole,
    Body(Start { delay }): Body<Start>,
) -> Answer<SchedulerInfo> {
    scheduler.start_all(delay.duration()).await?;
    Ok(Json(scheduler.info().await?))
}

async fn standby(Whole(scheduler): Whole) -> Answer<SchedulerInfo> {
    scheduler.standby_all().await?;
    Ok(Json(scheduler.info().await?))
}

async fn shut_down(
    Whole(scheduler): Whole,
    Body(Shutdown { now }): Body<Shutdown>,
) -> Result<Begun, HttpError> {
    let closing = scheduler.clone();
    tokio::spawn(async move { closing.shut_down().await });
    scheduler.stopping().await;
    if now {
        scheduler.cut_off();
    }
    Ok(Begun)
}

struct Begun;

impl IntoResponse for Begun {
    fn into_response(self) -> Response {
        StatusCode::ACCEPTED.into_response()
    }
}

impl Output for Begun {
    fn describe(operation: &mut Operation) {
        operation.answer(StatusCode::ACCEPTED, None);
    }
}
