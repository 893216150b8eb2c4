use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result};
use tickcell_client::ClientError;
use tickcell_model::{EventFilter, EventKind, Matcher, Name, printable};

use crate::{
    arguments::word,
    connect::Remote,
    output::{Output, note},
};

#[derive(clap::Args)]
pub(crate) struct Events {
    /// Only these kinds, such as run_finished,run_vetoed
    #[arg(long = "event", value_name = "KINDS", value_delimiter = ',', value_parser = word::<EventKind>)]
    kinds: Vec<EventKind>,
    /// Only those of these jobs, such as report or 'etl/*'
    #[arg(long, value_name = "KEY", value_parser = keys)]
    job: Option<Matcher>,
    /// Only those of these triggers
    #[arg(long, value_name = "KEY", value_parser = keys)]
    trigger: Option<Matcher>,
    /// Stop after this many
    #[arg(long, value_name = "N")]
    count: Option<usize>,
}

impl Events {
    /// With `--json`, each event is a line of its own.
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let kinds = (!self.kinds.is_empty()).then(|| self.kinds.into_iter().collect());
        let filter = EventFilter { events: kinds, job: self.job, trigger: self.trigger };
        let client = remote.connect()?;
        let mut stream = client.events(&filter).await?;
        note("following events; stop with Ctrl-C");
        let (mut left, mut stdout) =
            (self.count.unwrap_or(usize::MAX), BufWriter::new(io::stdout()));
        let mut has_moved = false;
        while left > 0 {
            let events = match stream.next().await {
                Ok(Some(events)) => events,
                Ok(None) if !std::mem::take(&mut has_moved) => break,
                Ok(None) => {
                    stream = client.events(&filter).await?;
                    continue;
                }
                Err(error) => {
                    // In a cluster, another node takes the tenant.
                    let again = client.events(&filter).await;
                    stream = again.or(Err(error)).context("the stream of events broke off")?;
                    note("the stream broke off for a while, so some events may be missing");
                    continue;
                }
            };
            for event in events.iter().take(left) {
                if output.json {
                    writeln!(stdout, "{}", serde_json::to_string(event)?)?;
                } else {
                    writeln!(stdout, "{:#} {}", event.at, printable(&event.to_string()))?;
                }
            }
            has_moved = events.last().is_some_and(|event| event.kind == EventKind::EventsMissed);
            left = left.saturating_sub(events.len());
            stdout.flush()?;
        }
        // A stream ends in the same way at a shutdown as when its token is no longer good.
        if left > 0
            && let Err(refused @ ClientError::Http { .. }) = client.whoami().await
        {
            return Err(refused.into());
        }
        Ok(())
    }
}

/// A key whose group and name may each be a pattern.
fn keys(text: &str) -> Result<Matcher, std::convert::Infallible> {
    let default = Name::DEFAULT_GROUP;
    let (group, name) = text.split_once('/').unwrap_or((default.as_str(), text));
    Ok(Matcher::And(vec![Matcher::Group(group.parse()?), Matcher::Name(name.parse()?)]))
}
