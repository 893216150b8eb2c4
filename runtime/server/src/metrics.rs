use axum::{
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};

use crate::{App, guard, problem::HttpError};

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Anyone gets the totals. A token adds the figures of the tenants that it may see.
pub(crate) async fn scrape(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, HttpError> {
    let caller = headers.contains_key(header::AUTHORIZATION).then(|| guard::bearer(&app, &headers));
    let (named, is_operator) = match caller.transpose()? {
        None => (Vec::new(), false),
        Some(None) => (app.scheduler.all_tenants(), true),
        Some(Some(own)) => (vec![own], false),
    };
    Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], app.scheduler.metrics(&named, is_operator)))
}
