//! The server's log, on stderr.

use std::io::{self, IsTerminal};

use serde::Deserialize;
use tracing::Level;
use tracing_appender::non_blocking::WorkerGuard;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table of format and level")]
pub(crate) struct Logging {
    pub(crate) format: Format,
    level: Least,
}

#[derive(Clone, Copy, Default, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Format {
    #[default]
    Text,
    /// One object to a line
    Json,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Least {
    Error,
    Warn,
    #[default]
    Info,
}

impl Logging {
    pub(crate) fn of(format: Format) -> Self {
        Self { format, ..Self::default() }
    }

    /// Dropping the guard writes what is left.
    pub(crate) fn start(self) -> WorkerGuard {
        // A log that nobody reads must not hold up the scheduler.
        let (writer, guard) = tracing_appender::non_blocking(io::stderr());
        let level = [Level::ERROR, Level::WARN, Level::INFO][self.level as usize];
        let log =
            tracing_subscriber::fmt().with_writer(writer).with_max_level(level).with_target(false);
        match self.format {
            Format::Text => log.with_ansi(io::stderr().is_terminal()).init(),
            Format::Json => log.json().flatten_event(true).init(),
        }
        guard
    }
}
