//! A session is a cookie that holds a token, sealed. So it outlasts a restart, and ends with its
//! token.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use axum::http::{HeaderMap, header, request::Parts};
use cookie::{Cookie, SameSite};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tickcell_model::{CodeHash, Name, Refusal, Timestamp};

use crate::{App, Token, listen::OverTls, problem::HttpError};

const NAME: &str = "tickcell_session";
/// A browser takes this one only over TLS, and from no other host.
const SECURE_NAME: &str = "__Host-tickcell_session";
const LIFE: Duration = Duration::from_secs(12 * 3600);
const LINK_LIFE: Duration = Duration::from_secs(15 * 60);
/// Past this, the ones that are nearest to their own end are forgotten.
const MAX_ENDED: usize = 100_000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Session {
    pub(super) token: String,
    /// Each form carries it. It also tells sessions apart.
    pub(super) csrf: String,
    expires_at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Sessions {
    /// Those that were signed out of.
    ended: Mutex<BTreeSet<(Timestamp, String)>>,
    /// The hashes of the codes that are yet to be used, with when they expire.
    links: Mutex<HashMap<CodeHash, Timestamp>>,
}

impl Sessions {
    pub(crate) fn new_code(&self, now: Timestamp) -> std::io::Result<Token> {
        let code = Token::generate()?;
        self.links.lock().insert(CodeHash::of(code.expose().as_bytes()), now + LINK_LIFE);
        Ok(code)
    }

    pub(super) fn use_code(&self, code: &str, now: Timestamp) -> bool {
        self.links.lock().remove(&CodeHash::of(code.as_bytes())) > Some(now)
    }
}

impl Session {
    /// Returns the cookie to set.
    pub(super) fn begin(app: &App, token: &str, request: &Parts) -> Result<String, HttpError> {
        let seal = || {
            let (csrf, expires_at) =
                (Token::generate()?.expose().into(), app.scheduler.now() + LIFE);
            let session = Self { token: token.into(), csrf, expires_at };
            app.scheduler.seal(&purpose(), &serde_json::to_string(&session)?)
        };
        let sealed = seal().map_err(|error| Refusal::Unavailable(error.to_string()))?;
        Ok(cookie(request, hex::encode(sealed)).to_string())
    }

    pub(super) fn of(app: &App, headers: &HeaderMap) -> Option<Self> {
        let sealed =
            hex::decode(cookie_value(headers, SECURE_NAME).or(cookie_value(headers, NAME))?);
        let session: Self =
            serde_json::from_str(&app.scheduler.unseal(&purpose(), &sealed.ok()?)?).ok()?;
        let has_ended =
            app.sessions.ended.lock().contains(&(session.expires_at, session.csrf.clone()));
        (!has_ended && app.scheduler.now() < session.expires_at).then_some(session)
    }

    /// Whether it was signed out of on another node.
    pub(super) async fn has_ended_elsewhere(&self, app: &App) -> Result<bool, Refusal> {
        app.scheduler.is_revoked_anywhere(&self.csrf).await
    }

    /// Returns the cookie to set.
    pub(super) async fn end(self, app: &App, request: &Parts) -> Result<String, Refusal> {
        app.scheduler.revoke_everywhere(&self.csrf, LIFE).await?;
        let mut ended = app.sessions.ended.lock();
        ended.insert((self.expires_at, self.csrf));
        if ended.len() > MAX_ENDED {
            ended.pop_first();
        }
        let mut removal = cookie(request, String::new());
        removal.make_removal();
        Ok(removal.to_string())
    }
}

pub(super) fn cookie_value(headers: &HeaderMap, name: &str) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    let mut cookies =
        lines.flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())));
    cookies
        .find_map(|cookie| cookie.ok().filter(|it| it.name() == name))
        .map(|it| it.value().into())
}

fn cookie(request: &Parts, value: String) -> Cookie<'static> {
    // Behind a proxy, only the browser's word tells that there is TLS.
    let origin = request.headers.get(header::ORIGIN);
    let is_secure = request.extensions.get::<OverTls>().is_some()
        || origin.is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build((if is_secure { SECURE_NAME } else { NAME }, value));
    // With Strict, a link in an alert would lead to the sign-in page.
    cookie.path("/").http_only(true).secure(is_secure).same_site(SameSite::Lax).build()
}

fn purpose() -> Name {
    "console session".parse().expect("a valid name")
}
