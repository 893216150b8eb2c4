use axum::Json;
use tickcell_model::api::{NodeInfo, Page, PageQuery};

use super::Listed;
use crate::{
    extract::{Query, Whole},
    guard::OPERATOR,
    openapi::Api,
};

pub(super) fn routes(api: &mut Api) {
    api.route("GET /nodes", OPERATOR, list, "List a cluster's nodes, each with its tenants");
}

async fn list(Whole(scheduler): Whole, Query(page): Query<PageQuery>) -> Listed<NodeInfo> {
    // A node that has started again has its old self's name.
    let nodes =
        scheduler.nodes().await?.into_iter().map(|it| (format!("{}/{}", it.name, it.id), it));
    let Page { items, next } = page.cut(nodes.collect(), |(key, _)| key);
    Ok(Json(Page { items: items.into_iter().map(|(_, node)| node).collect(), next }))
}
