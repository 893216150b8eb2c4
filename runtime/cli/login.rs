//! A server and a token that the commands use from then on.

use std::{fs, io, path::PathBuf};

use anyhow::{Context, Result, ensure};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tickcell_client::{Client, ClientError};
use tickcell_model::Name;

use crate::{
    connect::{Remote, is_local, parse_url, variable},
    output::{Output, note},
    secret::read_hidden,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check a token, from stdin or TICKCELL_TOKEN, and save it for later commands
    Login {
        /// The server, such as https://jobs.example.com:7420 [default: TICKCELL_URL]
        #[arg(env = "TICKCELL_URL", hide_env = true)]
        url: String,
    },
    /// Forget what `login` saved. The token stays good until it is revoked
    Logout,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Login {
    pub(crate) url: String,
    pub(crate) token: String,
    /// The operator's choice, with `--tenant`.
    pub(crate) tenant: Option<Name>,
}

impl Login {
    pub(crate) fn saved() -> Result<Option<Self>> {
        let Ok(path) = path() else { return Ok(None) };
        let read = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        read.with_context(|| format!("{} cannot be read; log in again", path.display()))
    }

    /// A temporary file is for its owner's eyes only, and stays so under its final name.
    fn save(&self) -> io::Result<()> {
        let (path, folder) = (path()?, path()?.with_file_name(""));
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        serde_json::to_writer(&mut file, self)?;
        Ok(file.persist(path).map(drop)?)
    }
}

fn path() -> io::Result<PathBuf> {
    let base = etcetera::choose_base_strategy().map_err(io::Error::other)?;
    Ok(base.config_dir().join("tickcell").join("login.json"))
}

impl Command {
    pub(crate) async fn run(self, remote: &Remote, output: Output) -> Result<()> {
        let Self::Login { url } = self else {
            let had_one = path()?.try_exists()?;
            had_one.then(|| fs::remove_file(path()?)).transpose()?;
            return output.show(&json!({ "logged_out": had_one }), |text| text.line("logged out"));
        };
        let (url, token) = (
            parse_url(&url)?,
            variable("TICKCELL_TOKEN").map_or_else(|| read_hidden("token"), Ok)?,
        );
        ensure!(
            !token.trim().is_empty(),
            "no token was given; put it on stdin, or in TICKCELL_TOKEN"
        );
        let is_plain = url.scheme() == "http";
        if is_plain && !is_local(&url) {
            note("with http://, the token and any secrets travel in the clear");
        }
        let identity = match Client::new(url.clone(), &token, Name::DEFAULT_TENANT)?.whoami().await
        {
            Err(ClientError::Transport(error)) => {
                let remedy = if is_plain {
                    "write https:// if the server has TLS"
                } else {
                    "set SSL_CERT_FILE if its certificate is from an authority of your own"
                };
                return Err(error.without_url())
                    .context(format!("cannot reach {url} (check the address, and {remedy})"));
            }
            identity => identity?,
        };
        let login = Login {
            url: url.to_string(),
            token: token.trim().into(),
            tenant: remote.tenant.clone(),
        };
        login.save().context("the login cannot be saved")?;
        output.show(&identity, |text| match identity.token.as_ref().zip(identity.tenant.as_ref()) {
            Some((token, tenant)) => text
                .line(format_args!("logged in to {url} as {} of the tenant {tenant}", token.role)),
            None => text.line(format_args!("logged in to {url} as the operator")),
        })
    }
}
