//! How late one tenant's runs start, while another takes all that its quotas let it.

use std::time::Duration;

use anyhow::{Result, ensure};
use tickcell_client::Client;
use tickcell_model::{JobSpec, Manifest, Outcome, api::Apply};

use crate::{
    lateness,
    results::Results,
    server::{Server, job},
};

const JOBS: u32 = 100;
const LIMIT: f64 = 10.0;
const HOGS: usize = 100;
/// A tenant's quota for one manifest.
const MANIFEST_JOBS: usize = 10_000;

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let spin = "data.do = 'spin'\ntrigger = [{ fixed_delay = '1ms' }]\nlimits.fuel";
    for (label, lines) in [
        ("has 100 guests spinning", format!("{spin} = 1_000_000_000_000")),
        ("has 100 that spin briefly, again and again", format!("{spin} = 5_000_000")),
    ] {
        let server = Server::start()?;
        let (hog, calm) = (server.stranger("hog").await?, server.stranger("calm").await?);
        server.apply(&hog, (0..HOGS).map(|index| job(index, "probe.wasm", &lines)))?;
        let late = lateness::measure(&server, &calm, JOBS, Duration::from_secs(1) / JOBS).await?;
        let status = hog.status().await?;
        ensure!(
            status.running == HOGS || status.runs[Outcome::OutOfFuel] > 1000,
            "the other tenant was idle"
        );
        println!("  {late}");
        results.add_limit(&format!("p99 in ms, while the other {label}"), late.p99, LIMIT);
    }

    let server = Server::start()?;
    let (hog, calm) = (server.stranger("hog").await?, server.stranger("calm").await?);
    server.apply(&hog, [job(0, "counter.wasm", "")].into_iter())?;
    tokio::select! {
        late = lateness::measure(&server, &calm, JOBS, Duration::from_secs(1) / JOBS) => {
            results.add_limit("p99 in ms, while the other keeps changing 10,000 jobs", late?.p99, LIMIT);
        }
        refused = apply_for_ever(&hog) => refused?,
    }
    Ok(())
}

async fn apply_for_ever(client: &Client) -> Result<()> {
    let module = "counter".parse().map_err(anyhow::Error::msg)?;
    let model = JobSpec::new("job".parse()?, Some(module));
    for round in 0.. {
        let job = |index| {
            Ok(JobSpec {
                name: format!("job-{index}").parse()?,
                description: format!("{round}"),
                ..model.clone()
            })
        };
        let manifest = Manifest {
            jobs: (0..MANIFEST_JOBS).map(job).collect::<Result<_>>()?,
            ..Manifest::default()
        };
        client.apply(&Apply::new("hog".into(), manifest, Default::default())).await?;
    }
    Ok(())
}
