//! The routes under `/api/v1`, a file for each noun.

mod backup;
mod calendars;
mod channels;
mod events;
mod groups;
mod jobs;
mod manifests;
mod modules;
mod nodes;
mod pools;
mod runs;
mod scheduler;
mod secrets;
mod tenant;
mod tenants;
mod tokens;
mod triggers;

use axum::{Json, Router, response::NoContent};
use tickcell_model::api::Page;

use crate::{App, openapi::Api, problem::HttpError};

const IN_TENANT: &str = "/tenants/{tenant}";

type Answer<T> = Result<Json<T>, HttpError>;
type Listed<T> = Answer<Page<T, String>>;
type Done = Result<NoContent, HttpError>;

pub(crate) fn routes(app: &App) -> Router<App> {
    let mut api = Api::new(app);
    scheduler::routes(api.section("scheduler", ""));
    nodes::routes(api.section("nodes", ""));
    backup::routes(api.section("backup", ""));
    tenants::routes(api.section("tenants", "/tenants"));
    tenant::routes(api.section("tenant", IN_TENANT));
    tokens::routes(api.section("tokens", IN_TENANT));
    secrets::routes(api.section("secrets", IN_TENANT));
    modules::routes(api.section("modules", IN_TENANT));
    manifests::routes(api.section("manifests", IN_TENANT));
    jobs::routes(api.section("jobs", IN_TENANT));
    triggers::routes(api.section("triggers", IN_TENANT));
    groups::routes(api.section("groups", IN_TENANT));
    calendars::routes(api.section("calendars", IN_TENANT));
    channels::routes(api.section("channels", IN_TENANT));
    pools::routes(api.section("pools", IN_TENANT));
    runs::routes(api.section("runs", IN_TENANT));
    events::routes(api.section("events", IN_TENANT));
    api.finish()
}
