//! Telling people that a job is in trouble.

use std::{collections::BTreeSet, fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tickcell_schedule::serde_as_text;

use crate::{
    FieldPath, HttpOrigin, Key, Name, Outcome, Problem, Run, RunId, Secret, Source, TimeSpan,
    Timestamp, manifest::is_default, shorten,
};

const MAX_ADDRESSES: usize = 20;
const MAX_URL_BYTES: usize = 2000;
const MAX_ERROR_BYTES: usize = 1000;

/// Who hears of a job's failure, of its being overdue, and of its recovery.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of to, overdue and repeat")]
pub struct AlertSpec {
    /// Channels.
    #[serde(default)]
    pub to: BTreeSet<Name>,
    /// How long it may go without a success.
    #[serde(default, skip_serializing_if = "is_default")]
    pub overdue: Option<TimeSpan>,
    /// While it keeps failing, the least time between two alerts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: Option<TimeSpan>,
}

impl AlertSpec {
    pub fn repeat(&self) -> TimeSpan {
        self.repeat.unwrap_or(TimeSpan::from_secs(3600))
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        if self.to.is_empty() {
            return Err(FieldPath::of("to").problem("name a channel, or leave the alert out"));
        }
        if self.overdue.is_some_and(|span| span < TimeSpan::from_secs(1)) {
            return Err(FieldPath::of("overdue").problem("the shortest is \"1s\""));
        }
        Ok(())
    }
}

/// Where alerts go. Exactly one of `webhook`, `webhook_secret` and `email` is set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a channel's table")]
pub struct ChannelSpec {
    pub name: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub webhook: Option<Webhook>,
    /// The secret that holds the webhook's URL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub webhook_secret: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub email: Vec<EmailAddress>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: Format,
    /// The secret with which each message is signed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signing_secret: Option<Name>,
}

/// Of a webhook's body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Slack,
    DingTalk,
    Feishu,
    WeCom,
}

impl ChannelSpec {
    pub(crate) fn check(&self) -> Result<(), Problem> {
        let refuse = |key, message: &str| Err(FieldPath::of(key).problem(message));
        for (key, name) in
            [("webhook_secret", &self.webhook_secret), ("signing_secret", &self.signing_secret)]
        {
            name.iter().try_for_each(Secret::check_name).or_else(|why| refuse(key, &why))?;
        }

        let is_email = !self.email.is_empty();
        let ways = [self.webhook.is_some(), self.webhook_secret.is_some(), is_email];
        let is_signable = !is_email && !matches!(self.format, Format::Slack | Format::WeCom);
        if ways.into_iter().filter(|is_given| *is_given).count() != 1 {
            refuse(
                "webhook",
                "a channel has exactly one of webhook, webhook_secret and email; for two, write two channels",
            )
        } else if self.email.len() > MAX_ADDRESSES {
            refuse("email", &format!("a channel has at most {MAX_ADDRESSES} addresses"))
        } else if is_email && self.format != Format::Json {
            refuse("format", "it only has an effect on a webhook; remove it")
        } else if self.signing_secret.is_some() && !is_signable {
            refuse("signing_secret", "only json, dingtalk and feishu are signed; remove it")
        } else {
            Ok(())
        }
    }

    /// It leaves out a webhook's path, which lets anyone post.
    pub fn destination(&self) -> String {
        let format = self.format;
        match (&self.webhook, &self.webhook_secret) {
            (Some(webhook), _) => format!("{format} to {}", webhook.origin),
            (_, Some(secret)) => format!("{format} to the URL in {secret}"),
            _ => format!("e-mail to {}", crate::list(self.email.iter().map(|it| it.0.clone()))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// A URL that alerts are posted to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Webhook {
    pub origin: HttpOrigin,
    pub url: http::Uri,
}

/// Its errors leave the text out, which may be a secret.
impl FromStr for Webhook {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refuse =
            |why: &str| format!("this is not a URL such as https://example.com/hook; {why}");
        if text.len() > MAX_URL_BYTES {
            return Err(refuse(&format!("it is limited to {MAX_URL_BYTES} bytes")));
        }
        let url: http::Uri = text.trim().parse().map_err(|error| refuse(&format!("{error}")))?;
        let (scheme, host) = (url.scheme_str(), url.authority().map(|it| it.as_str()));
        if host.is_some_and(|host| host.contains('@')) {
            return Err(refuse("leave out the user and the password"));
        }
        let origin = format!("{}://{}", scheme.unwrap_or_default(), host.unwrap_or_default());
        Ok(Self { origin: origin.parse().map_err(refuse)?, url })
    }
}

impl fmt::Display for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.url.fmt(f)
    }
}

serde_as_text!(Webhook, "a URL such as \"https://hooks.example.com/x\"");

/// A bare address, whose part before the `@` cannot route it elsewhere.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EmailAddress(String);

impl EmailAddress {
    /// A rule is an address, `@` and a domain, or `*`.
    pub fn matches(&self, rule: &str) -> bool {
        let domain = self.0.find('@').map_or("", |at| &self.0[at..]);
        rule == "*" || rule.eq_ignore_ascii_case(&self.0) || rule.eq_ignore_ascii_case(domain)
    }
}

impl FromStr for EmailAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain =
            email_address::Options::default().without_display_text().without_domain_literal();
        let address = text.trim();
        match email_address::EmailAddress::parse_with_options(address, plain) {
            Ok(_) if !address.contains(['"', '%', '!']) => Ok(Self(address.into())),
            _ => Err(format!(
                "{:?} is not an e-mail address; write one alone, such as \"ops@example.com\"",
                shorten(text, 200)
            )),
        }
    }
}

impl fmt::Display for EmailAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_as_text!(EmailAddress, "an address such as \"ops@example.com\"");

/// A channel as a scheduler holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Channel {
    pub source: Source,
    pub spec: ChannelSpec,
    /// The last try to send it something.
    pub delivery: Option<Delivery>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub at: Timestamp,
    /// `None` if it arrived.
    pub error: Option<String>,
}

/// It waits in its channel's queue until it has been delivered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    /// Counts a tenant's alerts from 1, so a receiver can tell one that comes twice.
    pub number: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub news: News,
    /// How many older alerts a full queue has dropped for this one.
    pub dropped: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum News {
    Failed {
        job: Key,
        #[serde(flatten)]
        failing: Failing,
    },
    /// It has had no success `since` then.
    Overdue {
        job: Key,
        since: Timestamp,
    },
    /// After that many failed firings, which is none if it was only overdue.
    Recovered {
        job: Key,
        run: RunId,
        failures: u64,
    },
    Test,
}

impl News {
    pub fn job(&self) -> Option<&Key> {
        match self {
            Self::Failed { job, .. } | Self::Overdue { job, .. } | Self::Recovered { job, .. } => {
                Some(job)
            }
            Self::Test => None,
        }
    }

    pub fn run(&self) -> Option<RunId> {
        match self {
            Self::Failed { failing: Failing { run, .. }, .. } | Self::Recovered { run, .. } => {
                Some(*run)
            }
            Self::Overdue { .. } | Self::Test => None,
        }
    }
}

/// Firings that have failed with no success between them, and the last run of the latest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Failing {
    pub since: Timestamp,
    pub failures: u64,
    pub run: RunId,
    pub finished_at: Timestamp,
    pub outcome: Outcome,
    /// The beginning of its first line.
    pub error: String,
}

impl Failing {
    pub fn after(earlier: Option<&Self>, run: &Run, outcome: Outcome, now: Timestamp) -> Self {
        Self {
            since: earlier.map_or(now, |earlier| earlier.since),
            failures: earlier.map_or(0, |earlier| earlier.failures) + 1,
            run: run.id,
            finished_at: now,
            outcome,
            error: shorten(&run.gist(), MAX_ERROR_BYTES).into(),
        }
    }
}

/// Only a job that is failing, or that can be overdue, has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health {
    pub failing: Option<Failing>,
    /// When its channels last heard that it was failing.
    pub told_at: Option<Timestamp>,
    /// Its last success, or when it was given an `overdue`.
    pub watched_since: Option<Timestamp>,
    /// When it will be overdue, unless it is already.
    pub deadline: Option<Timestamp>,
}

impl Health {
    pub fn is_overdue(&self) -> bool {
        self.watched_since.is_some() && self.deadline.is_none()
    }
}
