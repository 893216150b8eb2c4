//! Pools, as their owners see them.

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{FieldPath, Name, PoolInfo, PoolKind, Problem, TimeSpan, Timestamp};

const WASM_LEASE: TimeSpan = TimeSpan::from_secs(10);
/// Three of the executors' registrations.
const XXL_JOB_LEASE: TimeSpan = TimeSpan::from_secs(90);
const MAX_TOKEN_BYTES: usize = 256;
const MAX_NETWORKS: usize = 100;
/// xxl-job's own default, and what its samples, its clients and tutorials have.
const WELL_KNOWN_TOKENS: [&str; 12] = [
    "default_token",
    "default",
    "xxl-job",
    "xxljob",
    "xxl_job",
    "token",
    "access_token",
    "admin",
    "123456",
    "password",
    "secret",
    "changeme",
];

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPool {
    /// For xxl-job's executors, their app name.
    pub name: Name,
    #[serde(default)]
    pub kind: PoolKind,
    /// Lets every tenant run jobs on it. Only for the operator, in the tenant `default`.
    #[serde(default)]
    pub shared: bool,
    /// Where its executors may be.
    #[serde(default)]
    pub allow: Vec<IpNet>,
    /// By default 10 s, or for xxl-job's executors 90 s.
    #[serde(default)]
    pub lease: Option<TimeSpan>,
    /// The one that its workers have already. By default, a new one is made.
    #[serde(default)]
    pub token: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CreatedPool {
    /// What its workers present. It is not shown again.
    pub token: String,
    #[serde(flatten)]
    pub info: PoolInfo,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PoolDetail {
    #[serde(flatten)]
    pub info: PoolInfo,
    /// The tenant whose it is.
    pub owner: Name,
    pub workers: Vec<WorkerInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkerInfo {
    /// An executor's is its address.
    pub name: String,
    pub state: WorkerState,
    pub running: usize,
    pub slots: usize,
    pub joined_at: Timestamp,
    pub seen_at: Timestamp,
}

/// Only one that is ready gets new runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorkerState {
    Ready,
    /// It does not answer, and its lease has not ended yet.
    Away,
    Draining,
}

impl std::fmt::Display for WorkerState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl NewPool {
    pub fn check(&self, created_at: Timestamp) -> Result<PoolInfo, Problem> {
        let refuse = |key, message: &str| Err(FieldPath::of(key).problem(message));
        let Self { name, kind, shared, allow, lease, token } = self.clone();
        let is_wasm = kind == PoolKind::Wasm;
        let lease = lease.unwrap_or(if is_wasm { WASM_LEASE } else { XXL_JOB_LEASE });
        match token.as_deref().map(str::trim) {
            Some("") => refuse(
                "token",
                "with a blank token, anyone could join; leave it out to have one made",
            ),
            Some(token) if WELL_KNOWN_TOKENS.contains(&&*token.to_lowercase()) => refuse(
                "token",
                "this token is well known, so anyone could join; leave it out to have one made, and give that to the workers",
            ),
            Some(token)
                if token.len() > MAX_TOKEN_BYTES
                    || !token.bytes().all(|it| it.is_ascii_graphic()) =>
            {
                refuse(
                    "token",
                    &format!(
                        "a token is up to {MAX_TOKEN_BYTES} characters of ASCII, with no spaces"
                    ),
                )
            }
            _ if shared && !is_wasm => refuse(
                "shared",
                "a handler runs in no sandbox, so only a pool of Wasm workers can be shared",
            ),
            _ if is_wasm && !allow.is_empty() => refuse(
                "allow",
                "it is only for xxl-job's executors, since a worker dials out; remove it",
            ),
            _ if allow.len() > MAX_NETWORKS => {
                refuse("allow", &format!("a pool has at most {MAX_NETWORKS} networks"))
            }
            _ if !(1..=3600).contains(&lease.duration().as_secs()) => {
                refuse("lease", "write a length from 1s to 1h")
            }
            _ => Ok(PoolInfo { name, kind, shared, allow, lease, created_at }),
        }
    }
}
