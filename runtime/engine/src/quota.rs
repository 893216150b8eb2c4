//! What a tenant's quotas refuse, and what they delay.

use std::time::Duration;

use tickcell_model::{
    Change, Quotas, Refusal, RunReport, Size, TenantState, Timestamp, Usage, api::Used,
};

use crate::{Engine, state::State};

/// A second's worth of firings may start at once.
const FIRING_BURST: Duration = Duration::from_secs(1);

/// Why no run starts.
#[derive(Clone, Copy)]
pub(crate) enum Hold {
    Suspended,
    Stored,
    Running,
    Fuel { until: Timestamp },
    Rate { until: Timestamp },
}

impl Hold {
    /// `None` if time alone does not end it.
    pub(crate) fn until(self) -> Option<Timestamp> {
        match self {
            Self::Fuel { until } | Self::Rate { until } => Some(until),
            _ => None,
        }
    }

    pub(crate) fn explain(self, quotas: &Quotas) -> String {
        let (quota, limit, end) = match self {
            Self::Suspended => return "the operator has suspended this tenant".into(),
            Self::Stored => {
                ("stored", quotas.stored.to_string(), "some job data or a module is deleted".into())
            }
            Self::Running => ("running", quotas.running.to_string(), "a run ends".into()),
            Self::Fuel { until } => {
                ("fuel_per_hour", quotas.fuel_per_hour.to_string(), until.to_string())
            }
            Self::Rate { .. } => {
                ("firings_per_second", quotas.firings_per_second.to_string(), "their turn".into())
            }
        };
        format!(
            "the tenant has reached its quota of {limit}, so runs wait until {end}; the operator can raise quotas.{quota}"
        )
    }
}

impl State {
    pub(crate) fn quotas(&self) -> &Quotas {
        &self.account.tenant.settings.quotas
    }

    /// What makes the tenant lighter is never refused.
    pub(crate) fn check_growth(&self, growth: isize) -> Result<(), String> {
        let limit = self.quotas().stored;
        if growth > 0 && self.weight.saturating_add_signed(growth) > limit.bytes() {
            return Err(Quotas::exceeded("stored", limit, "delete some modules, jobs or job data"));
        }
        Ok(())
    }
}

pub(crate) fn check_count(
    quota: &str,
    limit: usize,
    has: usize,
    more: isize,
) -> Result<(), String> {
    if more > 0 && has.saturating_add_signed(more) > limit {
        return Err(Quotas::exceeded(quota, limit, "delete some"));
    }
    Ok(())
}

impl Engine {
    /// All but `history` and `memory`, of which the engine knows nothing.
    pub fn used(&self, now: Timestamp) -> Used {
        let state = &self.state;
        Used {
            jobs: state.jobs.len(),
            triggers: state.triggers.len(),
            calendars: state.calendars.len(),
            modules: state.code.len(),
            secrets: state.secrets.len(),
            tokens: state.account.tokens.len(),
            idempotency_keys: state.keyed_firings.len(),
            stored: Size::from(state.weight),
            running: state.running.len(),
            fuel_per_hour: self.usage_of_hour(now).fuel,
            ..Used::default()
        }
    }

    pub(crate) fn hold(&self, now: Timestamp) -> Option<Hold> {
        let (quotas, usage) = (self.state.quotas(), self.usage_of_hour(now));
        if self.state.account.tenant.state != TenantState::Active {
            Some(Hold::Suspended)
        } else if self.state.weight - self.state.waiting_weight > quotas.stored.bytes() {
            // Waiting firings are left out, because only running makes them fewer.
            Some(Hold::Stored)
        } else if usage.fuel >= quotas.fuel_per_hour {
            Some(Hold::Fuel { until: usage.hour + Usage::HOUR })
        } else if self.state.running.len() >= quotas.running {
            Some(Hold::Running)
        } else {
            self.firing_pace.wait_until(FIRING_BURST, now).map(|until| Hold::Rate { until })
        }
    }

    pub(crate) fn count_a_turn(&mut self, now: Timestamp) {
        self.firing_pace.take(self.state.quotas().firings_per_second, FIRING_BURST, now);
    }

    /// Records a change, unless it would pass the quota `stored`.
    pub(crate) fn record_within_quota(&mut self, change: Change) -> Result<(), Refusal> {
        self.state.check_growth(self.state.growth(&change)).map_err(Refusal::Conflict)?;
        self.record(change);
        Ok(())
    }

    /// It is stored with the run's outcome.
    pub(crate) fn bill(&mut self, report: &RunReport, now: Timestamp) {
        let (number, mut usage) = (self.usage.0, self.usage_of_hour(now));
        usage += Usage { stored_bytes: self.state.weight as u64, ..Usage::of(report) };
        if usage.hour != self.usage.1.hour {
            self.flush_usage();
        }
        self.usage = (number + u64::from(usage.hour != self.usage.1.hour), usage);
        self.has_new_usage = true;
    }

    pub(crate) fn flush_usage(&mut self) {
        if std::mem::take(&mut self.has_new_usage) {
            self.output.changes.push(Change::Usage(self.usage.0, self.usage.1));
        }
    }

    fn usage_of_hour(&self, now: Timestamp) -> Usage {
        let nothing = Usage::nothing(now);
        if self.usage.1.hour == nothing.hour { self.usage.1 } else { nothing }
    }
}
