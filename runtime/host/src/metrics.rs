//! What Prometheus reads. No label names a job or a worker, so the series are bounded.

use std::time::Duration;

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram, info::Info},
    registry::{Registry, Unit},
};
use tickcell_model::{
    Outcome, RunReport,
    api::{Status, WorkerInfo, WorkerState},
};

use crate::{Scheduler, Tenant, driver::Mode};

const SECONDS: [f64; 14] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 60.0, 300.0, 3600.0];

type Labels = Vec<(&'static str, String)>;
type Count = fn(&Status) -> usize;
type WorkerCount = fn(&WorkerInfo) -> usize;

const GAUGES: [(&str, &str, Count); 8] = [
    ("jobs", "Jobs", |status| status.jobs),
    ("triggers", "Triggers", |status| status.triggers),
    ("running", "Live runs", |status| status.running),
    ("waiting", "Firings that wait for a run", |status| status.waiting),
    ("failing_jobs", "Jobs that have failed since their last success", |status| status.failing),
    ("overdue_jobs", "Jobs with no success for longer than they may", |status| status.overdue),
    ("waiting_alerts", "Alerts that are yet to be delivered", |status| status.alerts),
    ("held", "Tenants whose runs wait for a quota or a suspension", |it| it.held.iter().count()),
];

const POOL_GAUGES: [(&str, &str, WorkerCount); 3] = [
    ("workers", "Workers that take runs", |it| (it.state == WorkerState::Ready).into()),
    ("worker_slots", "The most live runs on those", |it| {
        if it.state == WorkerState::Ready { it.slots } else { 0 }
    }),
    ("worker_runs", "Live runs on workers", |it| it.running),
];

/// Of this process, and of what it has stored.
pub(crate) struct Metrics {
    runs: [Counter; Outcome::ALL.len()],
    lateness: Histogram,
    run_time: Histogram,
    commit_time: Histogram,
    store_works: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let [lateness, run_time, commit_time] = [SECONDS; 3].map(Histogram::new);
        Self {
            runs: Default::default(),
            lateness,
            run_time,
            commit_time,
            store_works: Gauge::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn count_runs(&self, before: &Status, after: &Status) {
        for (counter, outcome) in self.runs.iter().zip(Outcome::ALL) {
            counter.inc_by(after.runs[outcome].saturating_sub(before.runs[outcome]));
        }
    }

    pub(crate) fn time_run(&self, report: &RunReport) {
        if let Some(lateness) = report.lateness {
            self.lateness.observe(lateness.as_secs_f64());
            self.run_time.observe(report.elapsed.as_secs_f64());
        }
    }

    pub(crate) fn time_commit(&self, time: Duration) {
        self.commit_time.observe(time.as_secs_f64());
    }

    pub(crate) fn store_works(&self) -> bool {
        self.store_works.get() == 1
    }

    pub(crate) fn set_store_works(&self, works: bool) {
        self.store_works.set(works.into());
    }
}

impl Scheduler {
    /// The totals of its own tenants, and the figures of those in `named`, in the OpenMetrics format.
    /// It does not wait for the store, so it tells when that fails.
    pub fn metrics(&self, named: &[Tenant], names_nodes: bool) -> String {
        let (shared, mut registry) = (&self.0.shared, Registry::with_prefix("tickcell"));
        let Metrics { runs, lateness, run_time, commit_time, store_works } = &shared.metrics;
        let gauge = |value: usize| {
            let gauge = Gauge::<i64>::default();
            gauge.set(value as i64);
            gauge
        };

        registry.register(
            "build",
            "Its version",
            Info::new([("version", env!("CARGO_PKG_VERSION"))]),
        );
        let is_started = *self.0.mode.borrow() == Mode::Started;
        registry.register(
            "started",
            "1 unless it is in standby or shutting down",
            gauge(is_started.into()),
        );
        registry.register("store_works", "0 while commits fail", store_works.clone());
        registry.register(
            "max_running",
            "The most live runs",
            gauge(self.0.max_running.get() as usize),
        );
        for (name, help, histogram) in [
            ("run_lateness", "From when a run was due to its guest's start", lateness),
            ("run_duration", "From a guest's start to its end", run_time),
            ("commit_duration", "Of each commit, with its sync", commit_time),
        ] {
            registry.register_with_unit(name, help, Unit::Seconds, histogram.clone());
        }
        let by_outcome = Family::<Labels, Counter>::default();
        for (counter, outcome) in runs.iter().zip(Outcome::ALL) {
            by_outcome.get_or_create(&vec![("outcome", outcome.to_string())]).inc_by(counter.get());
        }
        registry.register("runs", "Runs that have ended since the server started", by_outcome);

        let all: Vec<Status> = shared.residents.read().values().map(|it| it.status()).collect();
        registry.register("tenants", "Tenants", gauge(all.len()));
        for (name, help, count) in GAUGES {
            registry.register(name, help, gauge(all.iter().map(count).sum()));
        }
        let pools = Vec::from_iter(shared.pools.all().iter().map(|pool| pool.detail()));
        registry.register("pools", "Pools", gauge(pools.len()));
        for (name, help, count) in POOL_GAUGES {
            registry.register(
                name,
                help,
                gauge(pools.iter().flat_map(|it| &it.workers).map(count).sum()),
            );
        }
        if let Some(cluster) = &shared.cluster {
            let roll = cluster.roll();
            let heard = roll.members.iter().filter(|member| !member.is_silent).count();
            registry.register("nodes", "Nodes that renew their leases", gauge(heard));
            registry.register("unowned_tenants", "Tenants that have no node", gauge(roll.unowned));
            let holds = gauge(cluster.holds_lease().into());
            registry.register("lease_held", "0 while this node cannot renew its lease", holds);
            if names_nodes {
                let tenants = Family::<Labels, Gauge>::default();
                for member in &roll.members {
                    let labels = vec![("node", member.profile.name.clone())];
                    tenants.get_or_create(&labels).inc_by(member.tenants as i64);
                }
                registry.register("node_tenants", "The tenants of each node", tenants);
            }
        }
        if !named.is_empty() {
            register_pools(registry.sub_registry_with_prefix("pool"), named);
            register_tenants(registry.sub_registry_with_prefix("tenant"), named);
        }

        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}

fn register_pools(registry: &mut Registry, tenants: &[Tenant]) {
    let pools = Vec::from_iter(tenants.iter().flat_map(Tenant::own_pools).map(|it| it.detail()));
    for (name, help, count) in POOL_GAUGES {
        let family = Family::<Labels, Gauge>::default();
        for pool in &pools {
            let labels =
                vec![("tenant", pool.owner.to_string()), ("pool", pool.info.name.to_string())];
            family.get_or_create(&labels).set(pool.workers.iter().map(count).sum::<usize>() as i64);
        }
        registry.register(name, help, family);
    }
}

fn register_tenants(registry: &mut Registry, tenants: &[Tenant]) {
    let labelled =
        |tenant: &Tenant| (("tenant", tenant.name().to_string()), tenant.resident().status());
    let tenants: Vec<_> = tenants.iter().map(labelled).collect();
    for (name, help, count) in GAUGES {
        let family = Family::<Labels, Gauge>::default();
        for (label, status) in &tenants {
            family.get_or_create(&vec![label.clone()]).set(count(status) as i64);
        }
        registry.register(name, help, family);
    }

    let runs = Family::<Labels, Counter>::default();
    for (label, status) in &tenants {
        for (outcome, count) in status.runs.iter() {
            runs.get_or_create(&vec![label.clone(), ("outcome", outcome.to_string())])
                .inc_by(count);
        }
    }
    registry.register("runs", "Runs that have ended in the tenant's lifetime", runs);
}
