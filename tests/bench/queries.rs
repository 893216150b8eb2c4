//! Each list, for a tenant with a million jobs and five million runs, and for one with a thousand.

use anyhow::Result;
use serde_json::{from_value, json};
use tickcell_client::Client;
use tickcell_model::{RunId, api::RunQuery};

use crate::{
    now,
    results::{Goal, Results},
    server::key,
    typical,
};

const CALLS: usize = 200;
const PAGE: usize = 100;

pub(crate) async fn compare(results: &mut Results, large: &Client, small: &Client) -> Result<()> {
    let (large, small) = (times(large).await?, times(small).await?);
    let mut pairs: Vec<_> = large.into_iter().zip(small).collect();
    for ((list, large), (_, small)) in &pairs {
        println!("  {list}: {large:.2} ms, against {small:.2}");
    }
    pairs.sort_by(|a, b| (b.0.1 / b.1.1).total_cmp(&(a.0.1 / a.1.1)));
    let ((list, large), (_, small)) = pairs[0];
    let what = format!("The worst of {} lists ({list}), in ms", pairs.len());
    results.add(&what, large, ("A thousand jobs", small), Goal::AtMost(3.0));
    Ok(())
}

async fn times(client: &Client) -> Result<Vec<(&'static str, f64)>> {
    let (job, mut times) = (key(500), Vec::new());
    for (list, query) in [
        ("jobs", json!({})),
        ("jobs after a cursor", json!({ "cursor": job })),
        ("jobs of a group", json!({ "group": "other" })),
        ("jobs by the start of their name", json!({ "name": "job-9*" })),
    ] {
        let call = async || anyhow::Ok(client.jobs(from_value(query.clone())?, PAGE).await?);
        times.push((list, typical(CALLS, call).await?));
    }
    for (list, job, query) in [
        ("triggers", None, json!({})),
        ("triggers of a group", None, json!({ "group": "all" })),
        ("triggers of a job", Some(&job), json!({})),
    ] {
        let call =
            async || anyhow::Ok(client.triggers(job, from_value(query.clone())?, PAGE).await?);
        times.push((list, typical(CALLS, call).await?));
    }
    for (list, query) in [
        ("runs", json!({})),
        ("runs after a cursor", json!({ "cursor": RunId(2000) })),
        ("runs of a job", json!({ "job": job })),
        ("failed runs", json!({ "state": "failed" })),
        ("live runs", json!({ "state": "running" })),
        ("runs since a time", json!({ "since": now() })),
    ] {
        let query: RunQuery = from_value(query)?;
        times.push((
            list,
            typical(CALLS, async || client.runs_up_to(query.clone(), PAGE).await).await?,
        ));
    }
    let module = "counter".parse()?;
    times.extend([
        ("status", typical(CALLS, async || client.status().await).await?),
        ("groups", typical(CALLS, async || client.groups().await).await?),
        ("modules", typical(CALLS, async || client.modules().await).await?),
        ("a module's jobs", typical(CALLS, async || client.module(&module).await).await?),
        ("usage", typical(CALLS, async || client.usage(Default::default()).await).await?),
        ("audit", typical(CALLS, async || client.audit(3).await).await?),
    ]);
    Ok(times)
}
