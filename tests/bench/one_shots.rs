//! A million one-shot triggers on one job, added through the API by a tenant with default quotas.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tickcell_model::{
    Key, TriggerSpec, WrittenTime,
    api::{IfExists, TriggerBatch},
};

use crate::{
    now,
    server::{Server, job},
};

const TRIGGERS: u32 = 1_000_000;
const BATCH: u32 = 10_000;

pub(crate) async fn measure() -> Result<()> {
    println!("  {TRIGGERS} on one job, in batches of {BATCH}");
    let (server, key): (_, Key) = (Server::start()?, "job-0".parse()?);
    let (client, tomorrow) = (server.stranger("shop").await?, now() + Duration::from_secs(86_400));
    server.apply(&client, [job(0, "counter.wasm", "")].into_iter())?;
    let trigger = |index| {
        Ok(TriggerSpec {
            job: Some(key.clone()),
            name: Some(format!("order-{index}").parse()?),
            at: Some(WrittenTime::Instant(tomorrow + Duration::from_secs(1) * index)),
            ..TriggerSpec::default()
        })
    };
    let began = Instant::now();
    for first in (0..TRIGGERS).step_by(BATCH as usize) {
        let triggers = (first..first + BATCH).map(trigger).collect::<Result<_>>()?;
        client.add_triggers(&TriggerBatch { triggers, if_exists: IfExists::Fail }).await?;
    }
    let rate = f64::from(TRIGGERS) / began.elapsed().as_secs_f64();
    ensure!(client.status().await?.triggers == TRIGGERS as usize, "some are missing");
    let memory = server.resident_memory()?;
    println!("  added {rate:.0} a second; the server's memory is then {memory}");

    let began = Instant::now();
    client.job(&key).await?;
    let shown = began.elapsed();
    client.fire_and_wait(&key, Default::default(), None).await?;
    let fired = began.elapsed() - shown;
    client.delete_job(&key).await?;
    println!(
        "  showing the job {shown:.1?}, a run {fired:.1?}, deleting it {:.1?}",
        began.elapsed() - shown - fired
    );
    Ok(())
}
