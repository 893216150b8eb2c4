//! The routes under `/api/v1`, a file for each noun.

mod calendars;
mod events;
mod groups;
mod jobs;
mod manifests;
mod runs;
mod scheduler;
mod tenant;
mod triggers;

use axum::{Json, Router, http::StatusCode};
use tickcell_host::Scheduler;

use crate::problem::HttpError;

type Answer<T> = Result<Json<T>, HttpError>;
type Done = Result<StatusCode, HttpError>;

pub(crate) fn routes() -> Router<Scheduler> {
    let of_tenant = tenant::routes()
        .merge(calendars::routes())
        .merge(events::routes())
        .merge(groups::routes())
        .merge(jobs::routes())
        .merge(manifests::routes())
        .merge(runs::routes())
        .merge(triggers::routes());
    scheduler::routes().nest("/tenants/{tenant}", of_tenant)
}
