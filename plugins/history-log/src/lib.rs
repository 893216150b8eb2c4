//! Writes a line to the server's log for each firing and each run.
//!
//! Make a [`HistoryLog`] from its [`Config`], and add it to a scheduler as a plugin.

mod template;

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
pub use template::Template;
use tickcell_host::{
    Interests, Plugin, PluginError, async_trait,
    model::{Event, EventFilter, EventKind, printable},
};

const DEFAULT_MESSAGES: [(Subject, EventKind, &str); 6] = [
    (
        Subject::Triggers,
        EventKind::TriggerFired,
        "trigger {trigger} fired job {job} for {scheduled_at}",
    ),
    (Subject::Triggers, EventKind::TriggerMisfired, "trigger {trigger} of job {job} misfired"),
    (
        Subject::Triggers,
        EventKind::TriggerCompleted,
        "trigger {trigger} completed firing {firing}: {state}",
    ),
    (Subject::Jobs, EventKind::RunStarting, "job {job} is starting run {run}, attempt {attempt}"),
    (Subject::Jobs, EventKind::RunVetoed, "job {job} did not start run {run}: {error}"),
    (
        Subject::Jobs,
        EventKind::RunFinished,
        "job {job} ended run {run} as {state}: {result_or_error}",
    ),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Which of the default messages to write.
    pub of: BTreeSet<Subject>,
    /// Replaces a default message, or adds one for any other event. An empty one turns it off.
    pub messages: BTreeMap<EventKind, Template>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Jobs,
    Triggers,
}

impl Default for Config {
    fn default() -> Self {
        Self { of: [Subject::Jobs, Subject::Triggers].into(), messages: BTreeMap::new() }
    }
}

pub struct HistoryLog {
    messages: BTreeMap<EventKind, Template>,
}

impl HistoryLog {
    pub const NAME: &str = "history-log";

    pub fn new(config: Config) -> Self {
        let defaults =
            DEFAULT_MESSAGES.into_iter().filter(|(subject, ..)| config.of.contains(subject));
        let defaults =
            defaults.map(|(_, kind, text)| (kind, text.parse().expect("a valid template")));
        let mut messages: BTreeMap<EventKind, Template> = defaults.chain(config.messages).collect();
        messages.retain(|_, template| !template.is_empty());
        Self { messages }
    }
}

#[async_trait]
impl Plugin for HistoryLog {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn interests(&self) -> Interests {
        Interests { events: EventFilter::of(self.messages.keys().copied()), vetoes: false }
    }

    async fn on_event(&self, event: &Event) -> Result<(), PluginError> {
        let template = self.messages.get(&event.kind);
        let line = template.map_or_else(|| event.to_string(), |template| template.fill(event));
        let tenant =
            event.tenant.as_ref().map(|tenant| tracing::field::display(printable(tenant.as_str())));
        tracing::info!(tenant, "{}", printable(&line));
        Ok(())
    }
}
