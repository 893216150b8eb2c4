//! Usage against the quotas, and the audit trail.

use std::time::Duration;

use askama::Template;
use axum::routing::get;
use tickcell_model::{
    AuditEntry, Period, Size, TenantSettings, Usage,
    api::{self, AuditQuery, TenantDetail, UsageQuery},
};

use super::{
    PAGE_SIZE, Page, Pages,
    frame::Frame,
    render,
    wording::{self, Meter},
};
use crate::guard::{ADMIN, VIEW};

pub(super) fn routes(pages: &mut Pages) {
    pages.add("/usage", VIEW, get(usage)).add("/audit", ADMIN, get(audit));
}

#[derive(Template)]
#[template(path = "usage.html")]
struct UsagePage {
    frame: Frame,
    meters: Vec<Meter>,
    settings: TenantSettings,
    hours: Vec<Usage>,
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    frame: Frame,
    page: api::Page<AuditEntry, u64>,
}

async fn usage(frame: Frame) -> Page {
    let since = Some(frame.now - Period::Hour.length() * Period::Hour.kept());
    let hours = frame.tenant.usage(UsageQuery { since, ..UsageQuery::default() });
    let (TenantDetail { tenant, used }, hours) = tokio::try_join!(frame.tenant.detail(), hours)?;
    let quotas = tenant.settings.quotas;
    let count = |name, used: usize, limit: usize| Meter::counting(name, used as u64, limit as u64);
    let meters = vec![
        count("Jobs", used.jobs, quotas.jobs),
        count("Triggers", used.triggers, quotas.triggers),
        count("Live runs", used.running, quotas.running),
        Meter::counting("Fuel in this hour", used.fuel_per_hour.0, quotas.fuel_per_hour.0),
        Meter::of_sizes("Memory of live runs", used.memory, quotas.memory),
        Meter::of_sizes("Stored", used.stored, quotas.stored),
        Meter::of_sizes("History", used.history, quotas.history),
        count("Modules", used.modules, quotas.modules),
        count("Calendars", used.calendars, quotas.calendars),
        count("Secrets", used.secrets, quotas.secrets),
        count("Tokens", used.tokens, quotas.tokens),
        count("Idempotency keys", used.idempotency_keys, quotas.idempotency_keys),
    ];
    let hours = hours.items.into_iter().rev().collect();
    render(UsagePage { frame, meters, settings: tenant.settings, hours })
}

fn cells(usage: &Usage) -> [String; 6] {
    let [runs, fuel] = [usage.runs, usage.fuel.0].map(wording::figure);
    let sizes = [usage.network_bytes, usage.log_bytes, usage.stored_bytes];
    let [network, log, stored] = sizes.map(|bytes| Size(bytes).to_string());
    [runs, wording::length(Duration::from_micros(usage.time_us)), fuel, network, log, stored]
}

async fn audit(frame: Frame) -> Page {
    let query = AuditQuery { cursor: frame.query().get("cursor").parse().ok(), limit: PAGE_SIZE };
    let page = frame.tenant.audit(query).await?;
    render(Audit { frame, page })
}
