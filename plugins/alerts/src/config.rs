use std::path::{Path, PathBuf};

use lettre::message::Mailbox;
use serde::{Deserialize, Deserializer, de};
use tickcell_host::{
    PluginError,
    model::{TimeSpan, Webhook},
};

use crate::email::Mailer;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The least time between two messages to one channel. What comes meanwhile goes in the next.
    pub group_interval: TimeSpan,
    /// Where people reach the console, for the links in messages.
    pub console_url: Option<Webhook>,
    pub smtp: Option<Smtp>,
    pub heartbeat: Option<Heartbeat>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table of host, port, tls, from, user and password_file"
)]
pub struct Smtp {
    pub host: String,
    /// By default, the usual one for `tls`.
    pub port: Option<u16>,
    #[serde(default)]
    pub tls: Tls,
    #[serde(deserialize_with = "mailbox")]
    pub from: Mailbox,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tls {
    /// A server that does not offer it is sent nothing.
    #[default]
    StartTls,
    Implicit,
    None,
}

/// Requested again and again while the scheduler works, so that a monitor notices when it stops.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of url and every")]
pub struct Heartbeat {
    pub url: Webhook,
    #[serde(default = "a_minute")]
    pub every: TimeSpan,
}

impl Default for Config {
    fn default() -> Self {
        // Chat services take about twenty messages a minute from a robot.
        let group_interval = TimeSpan::from_secs(30);
        Self { group_interval, console_url: None, smtp: None, heartbeat: None }
    }
}

impl Config {
    pub fn relative_to(mut self, folder: &Path) -> Self {
        for path in self.smtp.iter_mut().flat_map(|smtp| &mut smtp.password_file) {
            *path = folder.join(&*path);
        }
        self
    }

    /// Connects to nothing.
    pub fn check(&self) -> Result<(), PluginError> {
        if self.heartbeat.as_ref().is_some_and(|it| it.every < TimeSpan::from_secs(1)) {
            return Err("heartbeat.every: the shortest is \"1s\"".into());
        }
        self.smtp.iter().try_for_each(|smtp| Mailer::new(smtp).map(drop))
    }
}

fn a_minute() -> TimeSpan {
    TimeSpan::from_secs(60)
}

fn mailbox<'de, D: Deserializer<'de>>(input: D) -> Result<Mailbox, D::Error> {
    let remedy = "write an address, such as \"tickcell <jobs@example.com>\"";
    String::deserialize(input)?.parse().map_err(|_| de::Error::custom(remedy))
}
