//! Each list and page, for a tenant with a million jobs and five million runs, and for one with a thousand.

use anyhow::{Result, ensure};
use serde_json::{from_value, json};
use tickcell_client::Client;
use tickcell_model::{RunId, api::RunQuery};

use crate::{
    now,
    results::{Goal, Results},
    server::{Server, key},
    typical,
};

const CALLS: usize = 200;
const PAGE: usize = 100;

type Times = Vec<(&'static str, f64)>;

const PAGES: [&str; 15] = [
    "",
    "?period=hour",
    "/jobs",
    "/jobs?q=job-9*",
    "/jobs?q=job",
    "/jobs?state=failing",
    "/jobs/DEFAULT/job-500",
    "/jobs/DEFAULT/job-500/edit",
    "/runs",
    "/runs?state=failed",
    "/modules",
    "/modules/counter",
    "/calendars",
    "/usage",
    "/audit",
];
/// These find nothing, and no index says so.
const SEARCHES: [&str; 2] = ["/jobs?q=nowhere", "/jobs?state=paused"];

pub(crate) async fn compare(results: &mut Results, large: &Server, small: &Server) -> Result<()> {
    report(results, "lists", lists(&large.client).await?, lists(&small.client).await?);
    for (what, paths, calls) in [("pages", &PAGES[..], CALLS), ("searches", &SEARCHES, 10)] {
        report(results, what, pages(large, paths, calls).await?, pages(small, paths, calls).await?);
    }
    Ok(())
}

fn report(results: &mut Results, what: &str, large: Times, small: Times) {
    let mut pairs: Vec<_> = large.into_iter().zip(small).collect();
    for ((name, large), (_, small)) in &pairs {
        println!("  {name}: {large:.2} ms, against {small:.2}");
    }
    pairs.sort_by(|a, b| (b.0.1 / b.1.1).total_cmp(&(a.0.1 / a.1.1)));
    let ((name, large), (_, small)) = pairs[0];
    let what = format!("The worst of {} {what} ({name}), in ms", pairs.len());
    results.add(&what, large, ("A thousand jobs", small), Goal::AtMost(3.0));
}

async fn pages(server: &Server, paths: &[&'static str], calls: usize) -> Result<Times> {
    let (browser, mut times) = (server.browser().await?, Vec::new());
    for &path in paths {
        let url = server.url.join(&format!("t/default{path}"))?;
        let load = async || {
            let page = browser.get(url.clone()).send().await?;
            ensure!(page.status().is_success(), "{url} gave {}", page.status());
            Ok(page.bytes().await?)
        };
        times.push((if path.is_empty() { "/" } else { path }, typical(calls, load).await?));
    }
    Ok(times)
}

async fn lists(client: &Client) -> Result<Times> {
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
