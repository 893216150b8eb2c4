//! Who may do what, and who did.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Name, Timestamp};

const TOKEN_PREFIX: &str = "tickcell_";

/// Each may do all that those before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Looks at jobs, runs and logs.
    View,
    /// Fires, pauses, interrupts and retries, and edits job data.
    Operate,
    /// Changes modules, jobs, triggers, secrets and tokens.
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// All that is kept of a token, beside its hash.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TokenInfo {
    pub id: Name,
    pub name: Option<Name>,
    pub role: Role,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

impl TokenInfo {
    /// A token begins with a word that scanners can look for, and then its tenant's name.
    pub fn text(tenant: &Name, random: [u8; 32]) -> String {
        format!("{TOKEN_PREFIX}{tenant}_{}", hex::encode(random))
    }

    /// The tenant whose token this claims to be.
    pub fn tenant_in(token: &str) -> Option<Name> {
        token.strip_prefix(TOKEN_PREFIX)?.rsplit_once('_')?.0.parse().ok()
    }
}

/// How the audit trail names whoever holds it.
impl fmt::Display for TokenInfo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "token {}", self.id)?;
        self.name.iter().try_for_each(|name| write!(f, " ({name})"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    /// Counts a tenant's entries from 1.
    pub number: u64,
    pub at: Timestamp,
    pub who: String,
    /// Such as `job pause`.
    pub action: String,
    pub subject: String,
}

impl AuditEntry {
    /// For each tenant. Each new one takes the place of the oldest.
    pub const MAX_KEPT: u64 = 100_000;
}
