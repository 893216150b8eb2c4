//! Which server a command talks to, and with which token.

use std::env;

use anyhow::{Context, Result, bail};
use tickcell_client::{Client, Url};
use tickcell_model::{Name, TokenInfo};

use crate::{local_server::Card, login::Login};

#[derive(clap::Args)]
pub(crate) struct Remote {
    /// The tenant to work with [default: the token's own, or for the operator, default]
    #[arg(long, global = true)]
    pub(crate) tenant: Option<Name>,
}

impl Remote {
    /// The variables come first, then what `login` saved, and then a server on this machine. A
    /// saved token is only ever sent to the server that it was saved with.
    pub(crate) fn connect(&self) -> Result<Client> {
        let (url, token) = (
            variable("TICKCELL_URL").map(|url| parse_url(&url)).transpose()?,
            variable("TICKCELL_TOKEN"),
        );
        let is_meant = |login: &Login| url.as_ref().is_none_or(|url| url.as_str() == login.url);
        let (url, token, saved_tenant) =
            match (url.clone(), token, Login::saved()?.filter(is_meant)) {
                (Some(url), Some(token), _) => (url, token, None),
                (_, token, Some(login)) => {
                    (parse_url(&login.url)?, token.unwrap_or(login.token), login.tenant)
                }
                (Some(url), None, None) => {
                    let card = Card::all().into_iter().find(|card| is_at(card, &url));
                    (
                        url,
                        card.context("set TICKCELL_TOKEN to a token for that server, or log in")?
                            .token,
                        None,
                    )
                }
                (None, token, None) => {
                    let card = nearest(Card::all())?;
                    (parse_url(&card.url)?, token.unwrap_or(card.token), None)
                }
            };
        let tenant = self.tenant.clone().or(TokenInfo::tenant_in(token.trim())).or(saved_tenant);
        Ok(Client::new(url, &token, tenant.unwrap_or(Name::DEFAULT_TENANT))?)
    }
}

/// For a worker, whose token is its pool's and so is never a saved one.
pub(crate) fn server_and_token() -> Result<(Url, String)> {
    let token = variable("TICKCELL_TOKEN");
    let token = token
        .context("set TICKCELL_TOKEN to the pool's token, which `tickcell pool create` prints")?;
    let url = match (variable("TICKCELL_URL"), Login::saved()?) {
        (Some(url), _) | (_, Some(Login { url, .. })) => url,
        _ => nearest(Card::all()).context("set TICKCELL_URL to the server's address")?.url,
    };
    Ok((parse_url(&url)?, token))
}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// With no scheme, only this machine is reached without TLS.
pub(crate) fn parse_url(text: &str) -> Result<Url> {
    let url = match format!("http://{text}").parse() {
        _ if text.contains("://") => text.parse(),
        Ok(url) if is_local(&url) => Ok(url),
        _ => format!("https://{text}").parse(),
    };
    url.with_context(|| format!("{text:?} is not an address such as http://127.0.0.1:7420"))
}

pub(crate) fn is_local(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

fn is_at(card: &Card, url: &Url) -> bool {
    let url = url.as_str().replacen("//localhost:", "//127.0.0.1:", 1);
    card.url == url.trim_end_matches('/')
}

/// The only server, or else the only one that belongs to the current folder.
fn nearest(mut cards: Vec<Card>) -> Result<Card> {
    // Any node of a cluster will do.
    cards.sort_by(|a, b| (&a.cluster, &a.url).cmp(&(&b.cluster, &b.url)));
    cards.dedup_by(|a, b| a.cluster.is_some() && a.cluster == b.cluster);
    let here = env::current_dir().ok();
    let is_here = |card: &Card| {
        here.as_ref()
            .is_some_and(|here| card.working_dir == *here || card.data_dir.parent() == Some(here))
    };
    if cards.iter().filter(|card| is_here(card)).count() == 1 {
        cards.retain(is_here);
    }
    match cards.len() {
        0 => bail!(
            "no tickcell server of yours is running on this machine; start one with \
             `tickcell serve`, or reach another with `tickcell login URL`"
        ),
        1 => Ok(cards.remove(0)),
        _ => {
            let list =
                cards.iter().map(|card| format!("\n{} ({})", card.url, card.data_dir.display()));
            bail!(
                "several servers are running; set TICKCELL_URL to one of:{}",
                list.collect::<String>()
            )
        }
    }
}
