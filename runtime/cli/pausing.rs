//! `pause` and `resume`, which jobs and triggers share.

use anyhow::Result;
use tickcell_client::Client;
use tickcell_model::{Key, Pattern, api::Pausable};

use crate::output::{Output, plural};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Which {
    /// Its group/name. A bare name is in the group DEFAULT
    key: Option<Key>,
    /// Whole groups, with what is added to them later: etl, 'etl*', '*etl' or '*etl*'
    #[arg(long, value_name = "PATTERN")]
    group: Option<Pattern>,
    /// Every group, new ones too
    #[arg(long)]
    all: bool,
}

impl Which {
    pub(crate) async fn set_paused(
        self,
        client: &Client,
        what: Pausable,
        paused: bool,
        output: Output,
    ) -> Result<()> {
        let deed = if paused { "paused" } else { "resumed" };
        if let Some(key) = self.key {
            client.set_paused(what, &key, paused).await?;
            return output.done(deed, &key);
        }
        let changed =
            client.set_groups_paused(what, self.group.unwrap_or(Pattern::Any), paused).await?;
        output.show(&changed, |text| {
            let count =
                plural(changed.changed, if what == Pausable::Job { "job" } else { "trigger" });
            text.line(format_args!("{deed} {count} in {}", plural(changed.groups.len(), "group")));
        })
    }
}
