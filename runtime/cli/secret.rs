use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, anyhow};
use tickcell_model::{Document, Name, Secret};

use crate::{connect::Remote, output::Output};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Set a secret to what is on stdin, without its last line break
    Set {
        /// The environment variable that a job gets it as
        name: Name,
    },
    /// List the secrets' names
    List,
    /// Delete a secret. The runs of a job that names it then fail
    Delete { name: Name },
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let client = remote.connect()?;
        match self {
            Self::Set { name } => {
                Secret::check_name(&name).map_err(|why| anyhow!(why))?;
                let set = client.set_secret(&name, read_hidden(name.as_str())?).await?;
                output.show(&set, |text| text.line(format_args!("set {name}")))
            }
            Self::List => {
                output.table(&client.secrets().await?, "secrets", ["SECRET", "UPDATED"], |secret| {
                    [secret.name.to_string(), secret.updated_at.to_string()]
                })
            }
            Self::Delete { name } => {
                client.delete_secret(&name).await?;
                output.done("deleted", &name)
            }
        }
    }
}

/// From stdin. On a terminal it asks, and does not echo.
pub(crate) fn read_hidden(what: &str) -> Result<String> {
    if io::stdin().is_terminal() {
        return rpassword::prompt_password(format!("{what}: "))
            .context("the terminal cannot be read");
    }
    // Enough to be past the limit, even as UTF-16.
    let mut bytes = Vec::new();
    io::stdin().take(4 * Secret::MAX_SIZE.0).read_to_end(&mut bytes)?;
    let document = Document::decode("stdin".as_ref(), &bytes, encoding_rs::UTF_8)?;
    let text = document.text();
    Ok(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).into())
}
