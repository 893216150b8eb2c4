//! What stands before every page: a session, its role, and for a change, proof that it comes from
//! one of these pages.

use askama::Template;
use axum::{
    body::Body,
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, Method, StatusCode, header, request::Parts},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use subtle::ConstantTimeEq;
use tickcell_host::Tenant;
use tickcell_model::Size;

use super::{Page, field::Values, frame::Frame, render, session::Session, wording};
use crate::{
    App, body,
    guard::{Access, admit, authenticate},
    problem::{Detail, HttpError},
};

/// Job data twice over, with each byte escaped.
const MAX_FORM: Size = Size::mib(16);
/// A script sends its session's token in this, and then gets its errors as JSON.
const CSRF_HEADER: &str = "X-CSRF-Token";

/// What a form has sent, if this is a `POST`.
pub(super) struct Posted(pub(super) Option<Values>);

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    title: &'static str,
    detail: String,
}

pub(super) async fn gate(
    State((app, access)): State<(App, Access)>,
    request: Request,
    next: Next,
) -> Page {
    let (mut parts, body) = request.into_parts();
    let session = Session::of(&app, &parts.headers);
    let signed_in = session.and_then(|it| Some((authenticate(&app, &it.token).ok()?, it)));
    let Some((own, session)) = signed_in else { return Ok(to_sign_in(&parts)) };
    if session.has_ended_elsewhere(&app).await? {
        return Ok(to_sign_in(&parts));
    }

    let mut frame = Frame::new(&app, &parts, own.clone(), &session);
    let is_script = parts.headers.contains_key(CSRF_HEADER);
    let answer = async {
        let _in_flight = admit(&app, own, access, &mut parts).await?;
        if let Some(named) = parts.extensions.get::<Tenant>() {
            frame.tenant = named.clone();
        }
        let body = check_change(&app, &session, &mut parts, body).await?;
        parts.extensions.insert(frame.clone());
        parts.extensions.insert(session);
        Ok::<_, HttpError>(next.run(Request::from_parts(parts, body)).await)
    };
    let response = answer.await.into_response();

    let Some(Detail(detail)) = response.extensions().get().cloned().filter(|_| !is_script) else {
        return Ok(response);
    };
    let title = response.status().canonical_reason().unwrap_or_default();
    Ok((response.status(), render(ErrorPage { frame, title, detail })?).into_response())
}

fn to_sign_in(request: &Parts) -> Response {
    let wanted = request.uri.path_and_query().map(|it| it.as_str());
    let wanted = wanted.filter(|wanted| request.method == Method::GET && *wanted != "/");
    let mut url =
        form_urlencoded::Serializer::for_suffix("/sign-in?".to_owned(), "/sign-in?".len());
    let url = url.extend_pairs(wanted.map(|wanted| ("next", wanted))).finish();
    Redirect::to(url.trim_end_matches('?')).into_response()
}

/// Leaves a form's values in the request, and returns what is left of the body.
async fn check_change(
    app: &App,
    session: &Session,
    parts: &mut Parts,
    body: Body,
) -> Result<Body, HttpError> {
    if parts.method != Method::POST {
        return Ok(body);
    }
    check_origin(&parts.headers)?;
    let (given, rest) = match parts.headers.get(CSRF_HEADER) {
        Some(token) => (token.as_bytes().to_vec(), body),
        None => {
            let request = Request::from_parts(parts.clone(), body);
            let values = Values::parse(&body::read(request, MAX_FORM, app).await?);
            let token = values.get("csrf").into();
            parts.extensions.insert(values);
            (token, Body::empty())
        }
    };
    if !bool::from(given.ct_eq(session.csrf.as_bytes())) {
        let why = "this form is from another session; go back, reload the page, and try again";
        return Err(HttpError::new(StatusCode::FORBIDDEN, why));
    }
    Ok(rest)
}

/// Browsers send `Sec-Fetch-Site` only over TLS and to this machine, and `Origin` everywhere.
pub(super) fn check_origin(headers: &HeaderMap) -> Result<(), HttpError> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_own = match (text("sec-fetch-site"), text(header::ORIGIN.as_str())) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) == text(header::HOST.as_str())
        }
        (None, None) => true,
    };
    is_own
        .then_some(())
        .ok_or_else(|| HttpError::new(StatusCode::FORBIDDEN, "this form is from another site"))
}

impl FromRequestParts<App> for Posted {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, HttpError> {
        Ok(Self(parts.extensions.remove()))
    }
}
