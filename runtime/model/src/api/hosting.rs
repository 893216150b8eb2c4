//! The bodies for tenants, tokens, secrets and modules.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{CodeHash, Fuel, Key, Name, Role, Size, TenantDef, TimeSpan, Timestamp, TokenInfo};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTenant {
    pub name: Name,
    /// Those keys of `TenantSettings` that differ from the defaults.
    #[serde(default)]
    pub settings: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TenantDetail {
    #[serde(flatten)]
    pub tenant: TenantDef,
    pub used: Used,
}

/// How much of each quota of the same name is in use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Used {
    pub jobs: usize,
    pub triggers: usize,
    pub calendars: usize,
    pub modules: usize,
    pub secrets: usize,
    pub tokens: usize,
    pub idempotency_keys: usize,
    pub stored: Size,
    pub history: Size,
    pub running: usize,
    pub memory: Size,
    pub fuel_per_hour: Fuel,
}

/// Which hours to list, oldest first.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UsageQuery {
    /// From the hour that this is in.
    pub since: Option<Timestamp>,
    /// Only hours that begin before this.
    pub until: Option<Timestamp>,
    pub cursor: Option<Timestamp>,
    pub limit: Option<usize>,
}

/// Which entries to list, newest first.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AuditQuery {
    pub cursor: Option<u64>,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewToken {
    /// What the audit trail calls it, beside its id.
    pub name: Option<Name>,
    pub role: Role,
    /// A tenant's token makes none that outlives it, so this may be cut short.
    pub expires_in: TimeSpan,
}

impl Default for NewToken {
    fn default() -> Self {
        Self { name: None, role: Role::Admin, expires_in: TimeSpan::from_secs(365 * 86_400) }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct CreatedToken {
    /// It is never shown again.
    pub token: String,
    #[serde(flatten)]
    pub info: TokenInfo,
}

/// Whose a token is. The operator's is no tenant's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub tenant: Option<Name>,
    pub token: Option<TokenInfo>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretValue {
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModuleSummary {
    pub name: Name,
    #[serde(flatten)]
    pub newest: VersionInfo,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct VersionInfo {
    pub version: u32,
    pub hash: CodeHash,
    pub bytes: u64,
    /// When this content was last uploaded.
    pub uploaded_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModuleDetail {
    #[serde(flatten)]
    pub summary: ModuleSummary,
    /// Newest first.
    pub versions: Vec<VersionInfo>,
    /// Up to a hundred of the jobs that use it.
    pub jobs: Vec<ModuleUser>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModuleUser {
    pub job: Key,
    /// The version that it is pinned to. Without one, it runs the newest.
    pub pinned: Option<u32>,
}

/// One version of a module.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WhichVersion {
    pub version: Option<u32>,
}
