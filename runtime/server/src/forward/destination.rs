//! Which node a request is for.

use axum::extract::Request;
use futures_util::FutureExt;
use percent_encoding::percent_decode_str;
use tickcell_host::Location;
use tickcell_model::{Name, Refusal, TokenInfo, api::NodeId, worker::NODE_HEADER};

use super::here;
use crate::{App, console, guard::bearer_token, problem::HttpError, workers, xxl_job};

/// These are answered even while the database is away.
const OF_THE_NODE: [&str; 3] = ["/assets/", "/api/v1/scheduler/shutdown", "/api/v1/openapi.json"];
const BEFORE_A_TENANT: [&str; 2] = ["/api/v1/tenants/", "/t/"];

pub(super) enum Destination {
    /// Any node can answer it, or refuse it.
    ThisNode,
    Tenant(Name),
    /// A worker's session must go on while its tenant waits to be handed over, and not hold that up.
    SessionIn(Name),
    Node(NodeId),
}

impl Destination {
    /// A token goes to its own tenant, whatever the path names, so it learns nothing of another.
    pub(super) async fn of(app: &App, request: Request) -> Result<(Self, Request), HttpError> {
        let (path, bearer) = (request.uri().path(), bearer_token(request.headers()).ok());
        let is_a_tenants = bearer.and_then(TokenInfo::tenant_in).is_some();
        if OF_THE_NODE.iter().any(|own| path.starts_with(own))
            || path == "/metrics" && !is_a_tenants
        {
            return Ok((Self::ThisNode, request));
        }
        app.scheduler.check_in_touch()?;
        if path == "/healthz" && app.scheduler.stopping().now_or_never().is_some() {
            return Err(Refusal::Unavailable("this node is shutting down".into()).into());
        }

        if path.starts_with(workers::PREFIX) {
            let node =
                request.headers().get(NODE_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
            let is_in_session = workers::is_in_session(path);
            let destination = match (node, Self::of_pool(app, bearer).await?) {
                (Some(node), Self::Tenant(_)) => Self::Node(node),
                (None, Self::Tenant(tenant)) if is_in_session => Self::SessionIn(tenant),
                (_, destination) => destination,
            };
            return Ok((destination, request));
        } else if path.starts_with(xxl_job::PREFIX) {
            let token = xxl_job::token(request.headers());
            return Ok((Self::of_pool(app, Some(token)).await?, request));
        }

        let named = BEFORE_A_TENANT.iter().find_map(|prefix| {
            let segment = path.strip_prefix(prefix)?.split('/').next()?;
            percent_decode_str(segment).decode_utf8().ok()?.parse().ok()
        });
        let (token, request) = match path.starts_with("/api/") || path == "/metrics" {
            true => (bearer.map(String::from), request),
            false => console::token_in(app, request).await?,
        };
        let tenant = token.and_then(|token| match app.is_operators(&token) {
            true => named,
            false => TokenInfo::tenant_in(&token),
        });
        Ok((tenant.map_or(Self::ThisNode, Self::Tenant), request))
    }

    pub(super) async fn locate(&self, app: &App) -> Result<Location, Refusal> {
        match self {
            Self::ThisNode => Ok(here()),
            Self::SessionIn(tenant) if app.scheduler.has_tenant(tenant) => Ok(here()),
            Self::Tenant(tenant) | Self::SessionIn(tenant) => app.scheduler.locate(tenant).await,
            Self::Node(node) if app.scheduler.node() == Some(*node) => Ok(here()),
            Self::Node(node) => {
                let peer = app.scheduler.peers().into_iter().find(|peer| peer.id == *node);
                let gone = || Refusal::NotFound(format!("the node {node} has left the cluster"));
                peer.map(Location::At).ok_or_else(gone)
            }
        }
    }

    async fn of_pool(app: &App, token: Option<&str>) -> Result<Self, Refusal> {
        let Some(token) = token else { return Ok(Self::ThisNode) };
        Ok(app.scheduler.tenant_of_pool(token).await?.map_or(Self::ThisNode, Self::Tenant))
    }
}
