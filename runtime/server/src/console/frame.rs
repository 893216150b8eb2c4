//! What every page has: who is looking, at which tenant, and in which zone.

use std::fmt::Display;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, Uri, request::Parts},
};
use chrono::Datelike;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tickcell_host::Tenant;
use tickcell_model::{Key, Role, Timestamp, TriggerSpec, Zone};

use super::{
    field::Values,
    session::{Session, cookie_value},
    wording,
};
use crate::{App, problem::HttpError};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// A script sends it when it asks again for a page that it shows.
const REFRESH_HEADER: &str = "X-Refresh";

/// Each as its path, its name, and the role that it needs.
const SECTIONS: [(&str, &str, Role); 11] = [
    ("", "Overview", Role::View),
    ("/jobs", "Jobs", Role::View),
    ("/runs", "Runs", Role::View),
    ("/modules", "Modules", Role::View),
    ("/pools", "Pools", Role::View),
    ("/calendars", "Calendars", Role::View),
    ("/channels", "Alerts", Role::View),
    ("/secrets", "Secrets", Role::View),
    ("/tokens", "Tokens", Role::Admin),
    ("/usage", "Usage", Role::View),
    ("/audit", "Audit trail", Role::Admin),
];

/// A URL holds only the word, so that a link cannot put other text on a page.
const DONE: [(&str, &str); 9] = [
    ("saved", "Saved."),
    ("deleted", "Deleted."),
    ("fired", "Fired."),
    ("paused", "Paused."),
    ("resumed", "Resumed."),
    ("interrupted", "Told to stop."),
    ("retried", "Its firing gets another attempt."),
    ("uploaded", "Uploaded and compiled."),
    ("tested", "A test is in the channel's queue."),
];

#[derive(Clone)]
pub(super) struct Frame {
    pub(super) tenant: Tenant,
    pub(super) zone: Zone,
    pub(super) theme: &'static str,
    pub(super) csrf: String,
    pub(super) now: Timestamp,
    pub(super) is_refresh: bool,
    uri: Uri,
}

pub(super) struct Link {
    pub(super) url: String,
    pub(super) name: &'static str,
    pub(super) is_current: bool,
}

impl Frame {
    /// `own` is `None` for the operator.
    pub(super) fn new(app: &App, request: &Parts, own: Option<Tenant>, session: &Session) -> Self {
        let zone = cookie_value(&request.headers, "tickcell_zone").and_then(|it| it.parse().ok());
        Self {
            tenant: own.unwrap_or_else(|| app.scheduler.default_tenant()),
            zone: zone.unwrap_or(Zone::UTC),
            theme: theme(&request.headers),
            csrf: session.csrf.clone(),
            now: app.scheduler.now(),
            is_refresh: request.headers.contains_key(REFRESH_HEADER),
            uri: request.uri.clone(),
        }
    }

    pub(super) fn may_operate(&self) -> bool {
        self.tenant.require(Role::Operate).is_ok()
    }

    pub(super) fn is_admin(&self) -> bool {
        self.tenant.require(Role::Admin).is_ok()
    }

    pub(super) fn is_operator(&self) -> bool {
        self.tenant.token().is_none()
    }

    pub(super) fn who(&self) -> String {
        self.tenant.token().map_or("The operator".into(), |token| {
            format!("{} ({})", token.name.as_ref().unwrap_or(&token.id), token.role)
        })
    }

    pub(super) fn sections(&self) -> Vec<Link> {
        let path = self.uri.path();
        // A form for something new is in the section of its kind.
        let path = match path.strip_prefix(&self.url("/new-")) {
            Some(noun) => self.url(&format!("/{noun}s")),
            None => path.replacen(&self.url("/triggers/"), &self.url("/jobs/"), 1),
        };
        let own = SECTIONS.iter().filter(|(.., role)| self.tenant.require(*role).is_ok());
        let own = own.map(|(section, name, _)| (self.url(section), *name));
        let link = |(url, name): (String, _)| {
            let is_current = path == url || name != "Overview" && path.starts_with(&url);
            Link { url, name, is_current }
        };
        own.chain(self.is_operator().then(|| ("/tenants".into(), "Tenants"))).map(link).collect()
    }

    pub(super) fn done(&self) -> Option<&'static str> {
        let query = self.query();
        DONE.iter().find(|(word, _)| *word == query.get("done")).map(|(_, sentence)| *sentence)
    }

    /// This page's, as the browser has sent it.
    pub(super) fn query(&self) -> Values {
        Values::parse(self.uri.query().unwrap_or_default().as_bytes())
    }

    /// This page, with one part of its query set.
    pub(super) fn with(&self, key: &str, value: impl Display) -> String {
        let old = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(old.filter(|(name, _)| name != key && name != "done"));
        format!("?{}", query.append_pair(key, &value.to_string()).finish())
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("/t/{}{path}", self.tenant.name())
    }

    /// Of a module, a calendar, a run or the like.
    pub(super) fn url_of(&self, section: &str, name: impl Display) -> String {
        self.url(&format!("/{section}/{}", utf8_percent_encode(&name.to_string(), ESCAPED)))
    }

    pub(super) fn job_url(&self, job: &Key) -> String {
        self.keyed("jobs", job)
    }

    pub(super) fn keyed(&self, section: &str, key: &Key) -> String {
        format!(
            "{}/{}",
            self.url_of(section, key.group()),
            utf8_percent_encode(key.name(), ESCAPED)
        )
    }

    pub(super) fn clock(&self, time: &Timestamp) -> String {
        self.clock_in(&self.zone, time)
    }

    /// The time on the trigger's clock, if it goes by one that shows another than the viewer's.
    pub(super) fn beside(&self, trigger: &TriggerSpec, time: &Timestamp) -> Option<String> {
        let zone = trigger.reads_a_wall_clock().then(|| trigger.zone())?;
        let theirs = self.clock_in(&zone, time);
        (theirs != self.clock(time)).then(|| format!("{theirs} in {zone}"))
    }

    /// Such as `3 min ago` or `in 2 h`.
    pub(super) fn ago(&self, time: &Timestamp) -> String {
        match (self.now.since(*time), time.since(self.now)) {
            (past, future) if (past + future).as_secs() == 0 => "now".into(),
            (past, future) if future.is_zero() => format!("{} ago", wording::rough(past)),
            (_, future) => format!("in {}", wording::rough(future)),
        }
    }

    /// A sentence of the scheduler's, with its times on the viewer's clock.
    pub(super) fn localized(&self, text: &str) -> String {
        let word = |word: &str| {
            let bare = word.trim_end_matches([' ', ',', '.', ';', ':']);
            bare.parse().map_or(word.into(), |time| self.clock(&time) + &word[bare.len()..])
        };
        text.split_inclusive(' ').map(word).collect()
    }

    fn clock_in(&self, zone: &Zone, time: &Timestamp) -> String {
        let (time, today) = (zone.local(*time), zone.local(self.now));
        let format = if time.year() == today.year() { "%a %-d %b %T" } else { "%a %-d %b %Y %T" };
        time.format(format).to_string()
    }
}

pub(super) fn theme(headers: &HeaderMap) -> &'static str {
    let chosen = cookie_value(headers, "tickcell_theme");
    ["light", "dark"]
        .into_iter()
        .find(|theme| Some(*theme) == chosen.as_deref())
        .unwrap_or("system")
}

impl FromRequestParts<App> for Frame {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, HttpError> {
        parts.extensions.get().cloned().ok_or_else(|| HttpError::bad_request("nobody is signed in"))
    }
}
