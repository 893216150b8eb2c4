//! Pools of workers, and how a job's runs are spread over them.

use std::{collections::BTreeSet, fmt, num::NonZeroU32};

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::{CodeHash, Name, TimeSpan, Timestamp};

/// Where a job runs, if not on the server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of pool and route")]
pub struct RunOn {
    /// The tenant's own pool of this name, or else the one that the operator shares.
    pub pool: Name,
    #[serde(default)]
    pub route: Route,
}

/// Which of the workers that have room gets a run. Workers are in the order of their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    #[default]
    LeastLoaded,
    First,
    Last,
    RoundRobin,
    Random,
    /// The same for a job, for as long as that worker is there.
    ConsistentHash,
    LeastFrequent,
    LeastRecent,
    /// The first that answers.
    Failover,
    /// The first that is not running this job.
    BusyOver,
}

/// Into how many runs each firing is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shards {
    Count(NonZeroU32),
    /// One for each worker of the pool.
    All,
}

impl Shards {
    pub const MAX: u32 = 1000;
}

impl Default for Shards {
    fn default() -> Self {
        Self::Count(NonZeroU32::MIN)
    }
}

impl Serialize for Shards {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Count(count) => count.serialize(output),
            Self::All => "all".serialize(output),
        }
    }
}

impl<'de> Deserialize<'de> for Shards {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let count = match Value::deserialize(input)? {
            Value::String(word) if word.eq_ignore_ascii_case("all") => return Ok(Self::All),
            Value::String(digits) => digits.parse().ok(),
            other => serde_json::from_value(other).ok(),
        };
        let count = count.filter(|count: &NonZeroU32| count.get() <= Self::MAX);
        count.map(Self::Count).ok_or_else(|| {
            de::Error::custom(format!("write a number from 1 to {}, or \"all\"", Self::MAX))
        })
    }
}

impl JsonSchema for Shards {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Shards".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let count = serde_json::json!({ "type": "integer", "minimum": 1, "maximum": Self::MAX });
        schemars::json_schema!({ "anyOf": [count, { "const": "all" }] })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PoolKind {
    /// Of `tickcell worker`s, which run modules.
    #[default]
    Wasm,
    /// Of xxl-job's executors, which run handlers.
    XxlJob,
}

impl fmt::Display for PoolKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// What anyone who may use a pool can see of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PoolInfo {
    pub name: Name,
    pub kind: PoolKind,
    /// Whether every tenant may run jobs on it.
    pub shared: bool,
    /// Where its executors may be. If it is empty, the tenant's grants decide.
    pub allow: Vec<IpNet>,
    /// How long a worker may be silent before its runs are lost.
    pub lease: TimeSpan,
    pub created_at: Timestamp,
}

/// A pool as a scheduler holds it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolDef {
    pub info: PoolInfo,
    pub token_hash: CodeHash,
    /// Executors want their token in each request to them, so it is kept, as a secret is.
    pub sealed_token: Vec<u8>,
    /// Whether the operator has written `allow`, which then needs no grant of the tenant's.
    pub is_granted: bool,
    /// They register only twice a minute, and a restart must not wait for that.
    pub executors: BTreeSet<String>,
}
