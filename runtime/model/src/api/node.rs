use std::{fmt, num::ParseIntError, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SchedulerState;
use crate::{Name, Timestamp};

/// A node gets a new one each time that it joins its cluster.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct NodeId(pub i64);

/// One server of a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct NodeInfo {
    pub id: NodeId,
    pub name: String,
    /// Where the other nodes reach it.
    pub url: String,
    pub version: String,
    pub state: SchedulerState,
    pub up_since: Timestamp,
    /// When it last renewed its lease.
    pub seen_at: Timestamp,
    /// Whether it has missed several renewals, and so is about to lose its tenants.
    pub is_silent: bool,
    /// In the order of their names.
    pub tenants: Vec<Name>,
}

impl NodeInfo {
    pub fn condition(&self) -> String {
        if self.is_silent { "silent".into() } else { self.state.to_string() }
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for NodeId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        text.parse().map(Self)
    }
}
