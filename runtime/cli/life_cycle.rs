//! The commands that start and stop a server's scheduling.

use anyhow::Result;
use serde_json::json;
use tickcell_model::{
    TimeSpan,
    api::{SchedulerInfo, SchedulerState, Shutdown, Start},
};

use crate::{connect::Remote, output::Output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start no more runs until `start`. Live runs go on
    Standby,
    /// End a standby
    Start {
        /// Only after this long
        #[arg(long, value_name = "SPAN", default_value = "0s")]
        delay: TimeSpan,
    },
    /// Have the server wait for its live runs, and exit
    Shutdown {
        /// Cut the live runs off. They run again at the next start
        #[arg(long)]
        now: bool,
    },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        let info = match self {
            Self::Standby => client.standby().await?,
            Self::Start { delay } => client.start(Start { delay }).await?,
            Self::Shutdown { now } => {
                client.shut_down(Shutdown { now }).await?;
                let state = SchedulerState::ShuttingDown;
                return output.show(&json!({ "state": state }), |text| text.line(state));
            }
        };
        output.show(&info, |text| text.line(state(&info)))
    }
}

pub(crate) fn state(SchedulerInfo { state, starts_at, .. }: &SchedulerInfo) -> String {
    starts_at.map_or(state.to_string(), |time| format!("{state} until {time}"))
}
