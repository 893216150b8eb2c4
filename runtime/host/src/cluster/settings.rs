use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use tickcell_model::CodeHash;
use tickcell_store::{Postgres, StoreError};

/// How a scheduler takes part in a cluster. It matters only with a store on PostgreSQL.
#[derive(Clone)]
pub struct NodeSettings {
    /// The default is its address.
    pub name: Option<String>,
    pub address: NodeAddress,
    /// The hash of the certificate that it has there, if it has TLS. The others trust only that.
    pub certificate: Option<CodeHash>,
    /// How long it may be silent before the others take its tenants.
    pub lease: Duration,
    /// It refuses to join nodes that have another.
    pub operator_token: String,
}

/// Where the other nodes reach a node's API.
#[derive(Clone)]
pub enum NodeAddress {
    Url(String),
    /// If that is on all interfaces, it has the address from which the database hears it.
    Listening(SocketAddr),
    /// It has no API.
    None,
}

impl NodeSettings {
    /// With the time that it takes to notice and to load, jobs fire again within 7 s of a death.
    pub const DEFAULT_LEASE: Duration = Duration::from_secs(5);

    pub(super) fn url(&self, postgres: &Postgres) -> Result<String, StoreError> {
        let scheme = if self.certificate.is_some() { "https" } else { "http" };
        Ok(match self.address {
            NodeAddress::Url(ref url) => url.trim_end_matches('/').into(),
            NodeAddress::Listening(mut address) => {
                if address.ip().is_unspecified() {
                    let is_heard = |own: &IpAddr| own.is_ipv4() || address.is_ipv6();
                    let own = postgres.own_address()?.map(|own| own.to_canonical());
                    address.set_ip(own.filter(is_heard).unwrap_or(Ipv4Addr::LOCALHOST.into()));
                }
                format!("{scheme}://{address}")
            }
            NodeAddress::None => String::new(),
        })
    }
}

impl Default for NodeSettings {
    fn default() -> Self {
        Self {
            name: None,
            address: NodeAddress::None,
            certificate: None,
            lease: Self::DEFAULT_LEASE,
            operator_token: String::new(),
        }
    }
}
