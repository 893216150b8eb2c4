use std::time::Duration;

use anyhow::{Result, bail};
use tickcell_client::Client;
use tickcell_model::{Delivery, Name, api::ChannelDetail};

use crate::{
    connect::Remote,
    output::{Output, optional},
};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// A channel that is failing is tried once a minute, and gets half a minute to answer.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the channels, with the alerts that wait and how the last delivery went
    List,
    /// Send a test to a channel, and wait until it has arrived
    Test { name: Name },
    /// Delete a channel that no job uses, with the alerts that wait in it
    Delete { name: Name },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::List => {
                let heads = ["CHANNEL", "SENDS", "WAITING", "LAST TRY", "ERROR"];
                output.table(&client.channels().await?, "channels", heads, |detail| {
                    let ChannelDetail { name, channel, waiting } = detail;
                    let delivery = channel.delivery.as_ref();
                    [
                        name.to_string(),
                        channel.spec.destination(),
                        waiting.to_string(),
                        optional(delivery.map(|delivery| delivery.at)),
                        optional(delivery.and_then(|delivery| delivery.error.as_ref())),
                    ]
                })
            }
            Self::Test { name } => match tokio::time::timeout(PATIENCE, test(&client, &name)).await
            {
                Ok(result) => result.and_then(|()| output.done("tested", &name)),
                Err(_) => bail!("the test still waits in the queue; see `tickcell channel list`"),
            },
            Self::Delete { name } => {
                client.delete_channel(&name).await?;
                output.done("deleted", &name)
            }
        }
    }
}

async fn test(client: &Client, name: &Name) -> Result<()> {
    let before = client.channel(name).await?.channel.delivery;
    client.test_channel(name).await?;
    loop {
        let ChannelDetail { channel, waiting, .. } = client.channel(name).await?;
        match channel.delivery.filter(|delivery| Some(delivery) != before.as_ref()) {
            Some(Delivery { error: Some(error), .. }) => bail!("{error}"),
            _ if waiting == 0 => return Ok(()),
            _ => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}
