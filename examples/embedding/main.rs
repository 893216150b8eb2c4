//! A scheduler inside your own program: `cargo run --example embedding`.

use tickcell_host::{
    Scheduler,
    model::{EventFilter, EventKind},
};

const COUNTER: &[u8] = include_bytes!("../quickstart/counter.wasm");
const JOBS: &str = r#"
    [[job]]
    name = "count"
    module = "counter"
    trigger = [{ every = "100ms", times = 3 }]
"#;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let scheduler = Scheduler::builder().build().await?;
    let tenant = scheduler.default_tenant();
    let mut events = tenant.events(EventFilter::default());
    tenant.add_module("counter", COUNTER).await?;
    tenant.apply_toml("jobs.toml", JOBS).await?;
    scheduler.start();
    while let Some(event) = events.next().await.filter(|e| e.kind != EventKind::TriggerFinalized) {
        println!("{event}");
    }
    anyhow::ensure!(tenant.job_data(&"count".parse()?).await?.get("count") == Some(&3.into()));
    Ok(scheduler.shut_down().await?)
}

#[test]
fn it_counts_to_three_and_shuts_down() -> anyhow::Result<()> {
    main()
}
