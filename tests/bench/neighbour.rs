//! How late one tenant's runs start, while another takes all that its quotas let it.

use std::time::Duration;

use anyhow::{Result, ensure};
use tickcell_client::Client;
use tickcell_model::{JobSpec, Manifest, Outcome, api::Apply};

use crate::{
    server::{Server, job},
    steady::lateness,
};

const JOBS: u32 = 100;
const HOGS: usize = 100;
/// A tenant's quota for one manifest.
const MANIFEST_JOBS: usize = 10_000;

pub(crate) async fn measure() -> Result<()> {
    println!(
        "neighbour: a tenant fires {JOBS} a second; start minus scheduled time, while another"
    );
    let spin = "data.do = 'spin'\ntrigger = [{ fixed_delay = '1ms' }]\nlimits.fuel";
    for (label, lines) in [
        ("is idle", String::new()),
        ("has 100 guests spinning", format!("{spin} = 1_000_000_000_000")),
        (
            "has 100 jobs that each spin for a slice or two, and start again",
            format!("{spin} = 5_000_000"),
        ),
    ] {
        let server = Server::start()?;
        let (hog, calm) = (server.stranger("hog").await?, server.stranger("calm").await?);
        server.apply(&hog, (0..HOGS).map(|index| job(index, "probe", &lines)))?;
        let late = lateness(&server, &calm, JOBS, Duration::from_secs(1) / JOBS).await?;
        let status = hog.status().await?;
        ensure!(
            lines.is_empty() || status.running == HOGS || status.runs[Outcome::OutOfFuel] > 1000,
            "the other tenant was idle"
        );
        println!("  {label}: {late}");
    }

    let server = Server::start()?;
    let (hog, calm) = (server.stranger("hog").await?, server.stranger("calm").await?);
    server.apply(&hog, [job(0, "counter", "")].into_iter())?;
    tokio::select! {
        late = lateness(&server, &calm, JOBS, Duration::from_secs(1) / JOBS) => {
            println!("  changes {MANIFEST_JOBS} jobs again and again: {}", late?);
        }
        refused = apply_for_ever(&hog) => refused?,
    }
    Ok(())
}

async fn apply_for_ever(client: &Client) -> Result<()> {
    let module = "counter".parse().map_err(anyhow::Error::msg)?;
    let model = JobSpec::new("job".parse()?, module);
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
