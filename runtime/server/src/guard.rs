//! What stands before every route: whose token this is, and whether it opens that route.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    middleware::Next,
    response::Response,
};
use tickcell_host::Tenant;
use tickcell_model::{Name, Refusal, Role};
use tokio::sync::OwnedSemaphorePermit;

use crate::{App, extract::parameter, problem::HttpError};

/// Who may use a route. The operator may use all.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// A token with at least this role, of the tenant in the path, if there is one.
    Role(Role),
    Operator,
}

pub(crate) const VIEW: Access = Access::Role(Role::View);
pub(crate) const OPERATE: Access = Access::Role(Role::Operate);
pub(crate) const ADMIN: Access = Access::Role(Role::Admin);
pub(crate) const OPERATOR: Access = Access::Operator;

/// Leaves the caller's [`Tenant`] in the request. The operator has one only if the path names it.
pub(crate) async fn guard(
    State((app, access)): State<(App, Access)>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let (mut parts, body) = request.into_parts();
    let own = bearer(&app, &parts.headers)?;
    let _in_flight = admit(&app, own, access, &mut parts).await?;
    Ok(next.run(Request::from_parts(parts, body)).await)
}

/// `own` is the caller's tenant, or `None` for the operator. Returns the request's place.
pub(crate) async fn admit(
    app: &App,
    own: Option<Tenant>,
    access: Access,
    parts: &mut Parts,
) -> Result<Option<OwnedSemaphorePermit>, HttpError> {
    let place =
        |tenant: &Tenant| app.throttles.of(tenant.name()).admit(tenant, app.scheduler.now());
    let place = own.as_ref().map(place).transpose()?;

    let tenant = match (own, parameter::<Name>(parts, "tenant").await?, access) {
        (None, named, _) => named.map(|name| app.scheduler.tenant(&name)).transpose()?,
        // The same answer whether or not there is such a tenant.
        (Some(own), Some(name), _) if name != *own.name() => {
            return Err(Refusal::NotFound(format!(
                "this token is for the tenant {}, and knows no other",
                own.name()
            ))
            .into());
        }
        (Some(_), _, Access::Operator) => {
            return Err(Refusal::Denied("this needs the operator's token".into()).into());
        }
        (Some(own), _, Access::Role(role)) => own.require(role).map(|()| Some(own))?,
    };
    if let Some(tenant) = tenant {
        parts.extensions.insert(tenant);
    }
    Ok(place)
}

/// `None` is the operator.
pub(crate) fn bearer(app: &App, headers: &HeaderMap) -> Result<Option<Tenant>, HttpError> {
    authenticate(app, bearer_token(headers)?)
}

pub(crate) fn bearer_token(headers: &HeaderMap) -> Result<&str, HttpError> {
    let token = headers.get(header::AUTHORIZATION).and_then(|value| {
        let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    });
    let missing = "this needs a token; send the header \"Authorization: Bearer TOKEN\"";
    token.ok_or_else(|| unauthorized(missing))
}

/// `None` is the operator.
pub(crate) fn authenticate(app: &App, token: &str) -> Result<Option<Tenant>, HttpError> {
    if app.is_operators(token) {
        return Ok(None);
    }
    app.scheduler.authenticate(token).map(Some).map_err(unauthorized)
}

fn unauthorized(why: impl ToString) -> HttpError {
    HttpError::new(StatusCode::UNAUTHORIZED, why)
}
