//! Which store to use, and how to take part in a cluster.

use std::{net::SocketAddr, path::Path, str::FromStr, time::Duration};

use anyhow::Result;
use serde::Deserialize;
use tickcell_client::Url;
use tickcell_host::{NodeAddress, NodeSettings, Store};
use tickcell_model::{FieldPath, Name, Problem, TimeSpan, did_you_mean};
use tickcell_server::{Tls, Token};

/// A commit on a busy disk can take a good part of this.
const SHORTEST_LEASE: Duration = Duration::from_secs(1);
const LONGEST_LEASE: Duration = Duration::from_secs(3600);

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum StoreKind {
    Redb,
    /// Gone with the process.
    Memory,
    /// The URL is read only when it is used, so that no message repeats its password.
    Postgres(String),
}

/// `[cluster]`.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ClusterConfig {
    pub(crate) node: Option<Name>,
    pub(crate) advertise: Option<Advertised>,
    lease: TimeSpan,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Advertised(Url);

impl StoreKind {
    pub(crate) async fn open(self, data_dir: &Path) -> Result<Store> {
        Ok(match self {
            Self::Redb => Store::open(data_dir)?,
            Self::Memory => Store::in_memory()?,
            Self::Postgres(url) => {
                tokio::task::spawn_blocking(move || Store::postgres(&url)).await??
            }
        })
    }
}

impl ClusterConfig {
    pub(crate) fn check(&self) -> Result<(), Problem> {
        let is_sound = (SHORTEST_LEASE..=LONGEST_LEASE).contains(&self.lease.duration());
        let path = FieldPath::of("cluster").join("lease");
        is_sound.then_some(()).ok_or_else(|| path.problem("a lease is from \"1s\" to \"1h\" long"))
    }

    pub(crate) fn settings(
        &self,
        at: SocketAddr,
        tls: Option<&Tls>,
        token: &Token,
    ) -> NodeSettings {
        let advertised = self.advertise.as_ref().map(|it| NodeAddress::Url(it.0.to_string()));
        NodeSettings {
            name: self.node.as_ref().map(Name::to_string),
            address: advertised.unwrap_or(NodeAddress::Listening(at)),
            certificate: tls.map(Tls::certificate),
            lease: self.lease.duration(),
            operator_token: token.expose().into(),
        }
    }
}

impl Default for ClusterConfig {
    fn default() -> Self {
        Self { node: None, advertise: None, lease: NodeSettings::DEFAULT_LEASE.into() }
    }
}

impl FromStr for StoreKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "redb" => Ok(Self::Redb),
            "memory" => Ok(Self::Memory),
            url if url.contains("://") => Ok(Self::Postgres(url.into())),
            other => {
                let remedy = "write redb, memory, or a URL such as postgres://user@host/database";
                let hint = did_you_mean(other, ["redb", "memory"].into_iter(), remedy);
                Err(format!("unknown value {other:?}; {hint}"))
            }
        }
    }
}

impl TryFrom<String> for StoreKind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl FromStr for Advertised {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str().trim_end_matches('/') == url.origin().ascii_serialization()
        };
        let url = text.trim().parse().ok().filter(is_bare);
        url.map(Self).ok_or("write this node's own URL with no path, such as http://10.0.0.5:7420")
    }
}

impl TryFrom<String> for Advertised {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
