use axum::Json;
use tickcell_model::api::{NodeInfo, Page};

use super::Listed;
use crate::{extract::Whole, guard::OPERATOR, openapi::Api};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /nodes", OPERATOR, list, "List a cluster's nodes, each with its tenants");
}

async fn list(Whole(scheduler): Whole) -> Listed<NodeInfo> {
    Ok(Json(Page { items: scheduler.nodes().await?, next: None }))
}
