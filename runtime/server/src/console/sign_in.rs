use askama::Template;
use axum::{
    Extension,
    extract::{Request, State},
    http::{Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect},
    routing::{get, post},
};
use serde::Deserialize;
use tickcell_model::Size;

use super::{
    Page, Pages,
    field::Values,
    frame::{Frame, theme},
    gate::check_origin,
    render,
    session::Session,
    wording,
};
use crate::{
    App, body,
    extract::Query,
    guard::{VIEW, authenticate},
    problem::HttpError,
};

pub(super) const PATH: &str = "/sign-in";
const MAX_FORM: Size = Size::kib(16);

pub(super) fn routes(pages: &mut Pages) {
    pages.add_outside("/", VIEW, get(home)).add_outside("/sign-out", VIEW, post(sign_out));
}

/// That of the request's session, or the one that it signs in with.
pub(crate) async fn token_in(
    app: &App,
    request: Request,
) -> Result<(Option<String>, Request), HttpError> {
    if request.uri().path() != PATH {
        return Ok((Session::of(app, request.headers()).map(|session| session.token), request));
    }
    let (parts, body) = request.into_parts();
    let form = body::read(Request::from_parts(parts.clone(), body), MAX_FORM, app).await?;
    let token = (parts.method == Method::POST).then(|| typed_token(&form));
    Ok((token, Request::from_parts(parts, form.into())))
}

fn typed_token(form: &[u8]) -> String {
    Values::parse(form).get("token").trim().into()
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn {
    theme: &'static str,
    token: String,
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Link {
    /// Of a one-time link.
    code: Option<String>,
    next: String,
}

pub(super) async fn show(State(app): State<App>, Query(link): Query<Link>, request: Parts) -> Page {
    let page = SignIn { theme: theme(&request.headers), token: String::new(), error: None };
    let Some(code) = &link.code else { return render(page) };
    match app.operator_tokens.first().filter(|_| app.sessions.use_code(code, app.scheduler.now())) {
        Some(token) => enter(&app, token.expose(), &link, &request),
        None => refuse(SignIn {
            error: Some("that link has been used, or has expired; sign in with a token".into()),
            ..page
        }),
    }
}

pub(super) async fn submit(
    State(app): State<App>,
    Query(link): Query<Link>,
    parts: Parts,
    request: Request,
) -> Page {
    check_origin(&parts.headers)?;
    let token = typed_token(&body::read(request, MAX_FORM, &app).await?);
    match authenticate(&app, &token) {
        Ok(_) => enter(&app, &token, &link, &parts),
        Err(error) => {
            refuse(SignIn { theme: theme(&parts.headers), token, error: Some(error.detail) })
        }
    }
}

fn refuse(page: SignIn) -> Page {
    Ok((StatusCode::FORBIDDEN, render(page)?).into_response())
}

fn enter(app: &App, token: &str, Link { next, .. }: &Link, request: &Parts) -> Page {
    // Anything else might lead to another site.
    let is_a_page = next.starts_with("/t") && next.bytes().all(|byte| byte.is_ascii_graphic());
    let cookie = [(header::SET_COOKIE, Session::begin(app, token, request)?)];
    Ok((cookie, Redirect::to(if is_a_page { next } else { "/" })).into_response())
}

async fn home(frame: Frame) -> Redirect {
    Redirect::to(&frame.url(""))
}

async fn sign_out(
    State(app): State<App>,
    Extension(session): Extension<Session>,
    request: Parts,
) -> Page {
    let cookie = session.end(&app, &request).await?;
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(PATH)).into_response())
}
