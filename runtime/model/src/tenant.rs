//! What the operator decides about a tenant.

use std::{collections::BTreeMap, fmt, path::PathBuf};

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    EmailAddress, FieldPath, Fuel, HttpRule, Limits, Name, Problem, Size, TimeSpan, Timestamp,
    Zone, deserialize,
};

const MAX_TENANT_NAME_BYTES: usize = 63;

/// A tenant as a scheduler holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TenantDef {
    pub name: Name,
    pub state: TenantState,
    pub created_at: Timestamp,
    pub settings: TenantSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TenantState {
    Active,
    /// Nothing runs, and its tokens can only look.
    Suspended,
    /// Its rows are being removed, and nobody can reach it.
    Deleting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TenantSettings {
    pub description: String,
    /// For the triggers and calendars that name none, from when they are next declared.
    pub zone: Zone,
    pub quotas: Quotas,
    /// The highest limits that a job can have.
    pub ceilings: Limits,
    /// What its jobs' `allow_http` may ask for.
    pub allow_http: Vec<HttpRule>,
    /// Addresses that are not public, and that its jobs may reach all the same.
    pub allow_networks: Vec<IpNet>,
    /// Whom its channels may e-mail: addresses, `@` and a domain, or `*`.
    pub allow_email: Vec<String>,
    /// The folders that its jobs' `mounts` may name.
    pub mounts: BTreeMap<Name, Mount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table of path and writable")]
pub struct Mount {
    pub path: PathBuf,
    #[serde(default)]
    pub writable: bool,
}

/// Each refuses or delays new work, and none refuses an outcome or a delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quotas {
    pub jobs: usize,
    pub triggers: usize,
    pub calendars: usize,
    /// Wasm binaries.
    pub modules: usize,
    pub secrets: usize,
    pub tokens: usize,
    pub idempotency_keys: usize,
    /// The jobs, triggers and calendars of one manifest or batch, which is one commit.
    pub manifest_objects: usize,
    /// All but history: code, definitions, job data, secrets and waiting firings.
    pub stored: Size,
    /// Ended runs and their logs.
    pub history: Size,
    pub history_age: TimeSpan,
    /// Live runs.
    pub running: usize,
    /// Of all live runs together.
    pub memory: Size,
    pub firings_per_second: u32,
    pub fuel_per_hour: Fuel,
    /// Of its tokens, and apart from those, of its jobs' calls to their scheduler.
    pub requests_per_second: u32,
}

impl Quotas {
    const OF_A_STRANGER: Self = Self {
        jobs: 100_000,
        // A million one-shots on one job is ordinary use.
        triggers: 2_000_000,
        calendars: 1000,
        modules: 1000,
        secrets: 1000,
        tokens: 1000,
        idempotency_keys: 100_000,
        manifest_objects: 10_000,
        stored: Size::mib(2048),
        history: Size::mib(1024),
        history_age: TimeSpan::from_secs(90 * 86_400),
        running: 100,
        memory: Size::mib(1024),
        firings_per_second: 1000,
        // About half of one processor.
        fuel_per_hour: Fuel(10_000_000_000_000),
        requests_per_second: 200,
    };

    /// The machine gives out before most of these do.
    const OF_THE_OPERATOR: Self = Self {
        jobs: 10_000_000,
        triggers: 10_000_000,
        calendars: 100_000,
        modules: 100_000,
        secrets: 100_000,
        idempotency_keys: 10_000_000,
        manifest_objects: 10_000_000,
        stored: Size::mib(64 << 10),
        history: Size::mib(4096),
        running: 100_000,
        memory: Size::mib(1 << 20),
        firings_per_second: 1_000_000,
        fuel_per_hour: Fuel(1_000_000_000_000_000_000),
        requests_per_second: 1_000_000,
        ..Self::OF_A_STRANGER
    };

    /// Why something is refused. `quota` is the field's name.
    pub fn exceeded(quota: &str, limit: impl fmt::Display, remedy: &str) -> String {
        format!(
            "this would pass the tenant's quota of {limit} for {quota}; {remedy}, or have the operator raise quotas.{quota}"
        )
    }
}

impl TenantDef {
    pub fn new(name: Name, created_at: Timestamp) -> Self {
        Self {
            settings: TenantSettings::default_for(&name),
            name,
            state: TenantState::Active,
            created_at,
        }
    }

    /// A tenant's name is part of its tokens and its URLs, so it is plainer than other names.
    pub fn check_name(name: &Name) -> Result<(), Problem> {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if name.as_str().len() <= MAX_TENANT_NAME_BYTES && name.as_str().bytes().all(is_plain) {
            return Ok(());
        }
        Err(FieldPath::of("name").problem(format!(
            "a tenant's name is up to {MAX_TENANT_NAME_BYTES} small letters, digits, - and _"
        )))
    }

    pub fn is_the_operators(&self) -> bool {
        self.name == Name::DEFAULT_TENANT
    }

    /// This with a JSON merge patch of its settings, in which `null` restores a default.
    pub fn patched(&self, patch: Map<String, Value>) -> Result<Self, Problem> {
        let (mut changed, mut whole) =
            (json!(self.settings), json!(TenantSettings::default_for(&self.name)));
        merge(&mut changed, patch.into());
        merge(&mut whole, changed);
        let settings: TenantSettings = deserialize(whole)?;
        settings.check()?;
        Ok(Self { settings, ..self.clone() })
    }
}

impl TenantSettings {
    fn default_for(tenant: &Name) -> Self {
        let stranger = Self {
            description: String::new(),
            zone: Zone::UTC,
            quotas: Quotas::OF_A_STRANGER,
            ceilings: Limits {
                fuel: Fuel(1_000_000_000_000),
                memory: Size::mib(512),
                timeout: TimeSpan::from_secs(3600),
            },
            allow_http: Vec::new(),
            allow_networks: Vec::new(),
            allow_email: Vec::new(),
            mounts: BTreeMap::new(),
        };
        if *tenant != Name::DEFAULT_TENANT {
            return stranger;
        }
        let ceilings = Limits {
            fuel: Quotas::OF_THE_OPERATOR.fuel_per_hour,
            memory: Limits::MAX_MEMORY,
            timeout: TimeSpan::from_secs(365 * 86_400),
        };
        Self {
            quotas: Quotas::OF_THE_OPERATOR,
            ceilings,
            allow_http: vec![HttpRule::Any],
            allow_email: vec!["*".into()],
            ..stranger
        }
    }

    pub fn check_recipient(&self, address: &EmailAddress) -> Result<(), String> {
        if self.allow_email.iter().any(|rule| address.matches(rule)) {
            return Ok(());
        }
        Err(format!(
            "the tenant may not e-mail {address}; have the operator add it to the tenant's allow_email"
        ))
    }

    fn check(&self) -> Result<(), Problem> {
        let is_rule = |rule: &&String| {
            let filled =
                if rule.starts_with('@') { format!("any{rule}") } else { rule.to_string() };
            *rule == "*" || filled.parse::<EmailAddress>().is_ok_and(|it| it.matches(rule))
        };
        if let Some(rule) = self.allow_email.iter().find(|rule| !is_rule(rule)) {
            return Err(FieldPath::of("allow_email").problem(format!(
                "{rule:?} is not a rule; write \"ops@example.com\", \"@example.com\" or \"*\""
            )));
        }
        let quota = |name| FieldPath::of("quotas").join(name);
        let rates = [
            ("firings_per_second", self.quotas.firings_per_second),
            ("requests_per_second", self.quotas.requests_per_second),
        ];
        if let Some((name, _)) = rates.into_iter().find(|(_, rate)| *rate == 0) {
            return Err(quota(name).problem("write 1 or more; to stop a tenant, suspend it"));
        }
        self.ceilings.check().map_err(|problem| problem.within(&FieldPath::of("ceilings")))?;
        match self.mounts.iter().find(|(_, mount)| !mount.path.is_absolute()) {
            Some((name, _)) => Err(FieldPath::of("mounts")
                .join(name)
                .join("path")
                .problem("write the folder's absolute path on the server")),
            None => Ok(()),
        }
    }
}

/// RFC 7396.
fn merge(target: &mut Value, patch: Value) {
    let (Some(target), Value::Object(patch)) = (target.as_object_mut(), &patch) else {
        return *target = patch;
    };
    for (key, value) in patch {
        match value {
            Value::Null => drop(target.remove(key)),
            _ => merge(target.entry(key).or_insert(Value::Null), value.clone()),
        }
    }
}

impl fmt::Display for TenantState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}
