//! Which server a command talks to, and with which token.

use std::env;

use anyhow::{Context, Result, bail};
use tickcell_client::{Client, Url};
use tickcell_model::Name;

use crate::local_server::Card;

#[derive(clap::Args)]
pub(crate) struct Remote {
    /// The tenant to work with
    #[arg(long, global = true, default_value = "default")]
    tenant: Name,
}

impl Remote {
    pub(crate) fn connect(&self) -> Result<Client> {
        let url = variable("TICKCELL_URL").map(|url| parse_url(&url)).transpose()?;
        let (url, token) = match (url, variable("TICKCELL_TOKEN")) {
            (Some(url), Some(token)) => (url, token),
            (Some(url), None) => {
                let card = Card::all().into_iter().find(|card| is_at(card, &url));
                (url, card.context("set TICKCELL_TOKEN to a token for that server")?.token)
            }
            (None, token) => {
                let card = nearest(Card::all())?;
                (parse_url(&card.url)?, token.unwrap_or(card.token))
            }
        };
        Ok(Client::new(url, &token, self.tenant.clone())?)
    }
}

/// An environment variable, unless it is empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn parse_url(text: &str) -> Result<Url> {
    let url = if text.contains("://") { text.parse() } else { format!("http://{text}").parse() };
    url.with_context(|| format!("{text:?} is not an address such as http://127.0.0.1:7420"))
}

fn is_at(card: &Card, url: &Url) -> bool {
    let url = url.as_str().replacen("//localhost:", "//127.0.0.1:", 1);
    card.url == url.trim_end_matches('/')
}

/// The only server, or else the only one that belongs to the current folder.
fn nearest(mut cards: Vec<Card>) -> Result<Card> {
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
             `tickcell serve`, or set TICKCELL_URL and TICKCELL_TOKEN"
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
