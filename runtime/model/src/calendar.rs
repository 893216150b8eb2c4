use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Cron, Date, Exclusions, FieldPath, Hours, MonthDay, Name, Problem, Source, Weekday, Zone,
    manifest::is_default, validate::MAX_TEXT_SIZE,
};

/// Times at which a trigger must not fire: the union of its rules and of its base's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a calendar's table")]
pub struct CalendarSpec {
    pub name: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub zone: Option<Zone>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dates: BTreeSet<Date>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub annual: BTreeSet<MonthDay>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub monthly: BTreeSet<u8>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub weekly: BTreeSet<Weekday>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub daily: Option<Hours>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cron: Option<Cron>,
    /// Working days that a rule for whole days would otherwise exclude.
    #[serde(default, skip_serializing_if = "is_default")]
    pub except: BTreeSet<Date>,
}

impl CalendarSpec {
    /// A calendar that excludes nothing.
    pub fn new(name: Name) -> Self {
        Self {
            name,
            description: String::new(),
            zone: None,
            base: None,
            dates: BTreeSet::new(),
            annual: BTreeSet::new(),
            monthly: BTreeSet::new(),
            weekly: BTreeSet::new(),
            daily: None,
            cron: None,
            except: BTreeSet::new(),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        if let Some(day) = self.monthly.iter().find(|day| !(1..=31).contains(*day)) {
            return Err(FieldPath::of("monthly")
                .problem(format!("{day} is no day of a month; use 1 to 31")));
        }
        if self.description.len() > MAX_TEXT_SIZE.bytes() {
            return Err(
                FieldPath::of("description").problem(format!("it is limited to {MAX_TEXT_SIZE}"))
            );
        }
        Ok(())
    }
}

/// A calendar as a scheduler holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct CalendarDef {
    pub source: Source,
    pub spec: CalendarSpec,
    /// What `spec` describes, without its base.
    pub(crate) exclusions: Arc<Exclusions>,
}

impl CalendarDef {
    pub fn new(source: Source, spec: CalendarSpec) -> Self {
        let CalendarSpec { zone, dates, annual, monthly, weekly, daily, cron, except, .. } =
            spec.clone();
        let zone = zone.unwrap_or(Zone::UTC);
        let exclusions = Exclusions { zone, dates, annual, monthly, weekly, daily, cron, except };
        Self { source, spec, exclusions: Arc::new(exclusions) }
    }
}
