//! The web console. Its pages are rendered here, from templates that escape all they are given,
//! and it reaches a tenant through the same handle as the API does.

mod calendars;
mod channels;
mod chart;
mod field;
mod form;
mod frame;
mod gate;
mod job_forms;
mod jobs;
mod ledger;
mod modules;
mod overview;
mod pools;
mod runs;
mod secrets;
mod session;
mod sign_in;
mod tenants;
mod tokens;
mod triggers;
mod wording;

use askama::Template;
use axum::{
    Router,
    http::{HeaderValue, StatusCode, header},
    middleware,
    response::{Html, IntoResponse, Redirect, Response},
    routing::{MethodRouter, get},
};
pub(crate) use session::Sessions;
pub(crate) use sign_in::token_in;

use crate::{App, guard::Access, problem::HttpError};

const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

const ASSETS: [(&str, &str, &str); 3] = [
    ("/assets/console.css", "text/css; charset=utf-8", include_str!("../../assets/console.css")),
    (
        "/assets/console.js",
        "text/javascript; charset=utf-8",
        include_str!("../../assets/console.js"),
    ),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

/// How many rows a list shows at once.
const PAGE_SIZE: Option<usize> = Some(50);

type Page = Result<Response, HttpError>;

/// A page cannot be added without saying who may use it.
struct Pages {
    app: App,
    router: Router<App>,
}

impl Pages {
    /// `path` is under a tenant's.
    fn add(&mut self, path: &str, access: Access, handlers: MethodRouter<App>) -> &mut Self {
        self.add_outside(&format!("/t/{{tenant}}{path}"), access, handlers)
    }

    fn add_outside(
        &mut self,
        path: &str,
        access: Access,
        handlers: MethodRouter<App>,
    ) -> &mut Self {
        let gate = middleware::from_fn_with_state((self.app.clone(), access), gate::gate);
        self.router = std::mem::take(&mut self.router).route(path, handlers.route_layer(gate));
        self
    }
}

pub(crate) fn routes(app: &App) -> Router<App> {
    let mut router = Router::new().route(sign_in::PATH, get(sign_in::show).post(sign_in::submit));
    for (path, media_type, content) in ASSETS {
        router =
            router.route(path, get(async move || ([(header::CONTENT_TYPE, media_type)], content)));
    }

    let mut pages = Pages { app: app.clone(), router };
    for add in [
        sign_in::routes,
        overview::routes,
        jobs::routes,
        job_forms::routes,
        triggers::routes,
        runs::routes,
        modules::routes,
        pools::routes,
        calendars::routes,
        channels::routes,
        secrets::routes,
        tokens::routes,
        ledger::routes,
        tenants::routes,
    ] {
        add(&mut pages);
    }
    pages.router.layer(middleware::map_response(async |mut response: Response| {
        response
            .headers_mut()
            .extend(HEADERS.map(|(name, it)| (name, HeaderValue::from_static(it))));
        response
    }))
}

fn render(page: impl Template) -> Page {
    let html = page.render().map_err(|it| HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, it))?;
    Ok(Html(html).into_response())
}

/// The next page says that it is `done`, which is one of the words that [`frame`] knows.
fn go(url: &str, done: &str) -> Response {
    Redirect::to(&format!("{url}?done={done}")).into_response()
}
