use std::sync::Arc;

use parking_lot::Mutex;
use tickcell_host::{Plugin, PluginError, Scheduler, async_trait, model::Refusal};

use crate::rig::Rig;

type Calls = Arc<Mutex<Vec<String>>>;

struct Recorder {
    name: &'static str,
    fails_at: &'static str,
    calls: Calls,
}

impl Recorder {
    fn step(&self, step: &str) -> Result<(), PluginError> {
        self.calls.lock().push(format!("{step} {}", self.name));
        if step == self.fails_at { Err("it broke".into()) } else { Ok(()) }
    }
}

#[async_trait]
impl Plugin for Recorder {
    fn name(&self) -> &str {
        self.name
    }

    async fn initialize(&self, _: &Scheduler) -> Result<(), PluginError> {
        self.step("initialize")
    }

    async fn start(&self, _: &Scheduler) -> Result<(), PluginError> {
        self.step("start")
    }

    async fn shut_down(&self) -> Result<(), PluginError> {
        self.step("shut down")
    }
}

fn with_plugins(b_fails_at: &'static str) -> (tickcell_host::Builder, Calls) {
    let calls = Calls::default();
    let plugin = |name, fails_at| Recorder { name, fails_at, calls: calls.clone() };
    (Scheduler::builder().plugin(plugin("a", "")).plugin(plugin("b", b_fails_at)), calls)
}

#[tokio::test]
async fn plugins_start_in_order_and_all_shut_down_in_reverse() {
    let (builder, calls) = with_plugins("shut down");
    let rig = Rig::with(builder, "").await;
    rig.scheduler.shut_down().await.unwrap();
    assert_eq!(
        calls.lock().join(", "),
        "initialize a, initialize b, start a, start b, shut down b, shut down a"
    );
    assert!(matches!(rig.tenant.status().await, Err(Refusal::Unavailable(_))));
}

#[tokio::test]
async fn a_plugin_that_cannot_initialize_stops_the_start() {
    let (builder, calls) = with_plugins("initialize");
    let error = builder.build().await.err().unwrap();
    assert_eq!(error.to_string(), "the plugin b cannot start:\nit broke");
    assert_eq!(calls.lock().join(", "), "initialize a, initialize b, shut down a");
}
