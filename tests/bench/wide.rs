//! Large inputs, each at two sizes, while another tenant fires 200 times a second.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{from_value, json};
use tickcell_model::{
    EventFilter, Outcome, Timestamp,
    api::{NewTenant, RunQuery},
};

use crate::{
    lateness::{Spread, every_second},
    now,
    server::{Server, job, key, wait_for_successes},
};

const WATCHERS: u32 = 200;

/// From when to when the part that counts ran.
type Span = (Timestamp, Timestamp);

pub(crate) async fn measure() -> Result<()> {
    println!(
        "  | Case | Size | A tenth, in s | All, in s | Ratio | The neighbour's p99 and most, in ms |"
    );
    case("Jobs in a manifest", 100_000, async |server, size| {
        span(async { server.apply(&server.client, yearly_jobs(size)) }).await
    })
    .await?;
    case("Jobs in a Quartz file", 100_000, quartz_file).await?;
    for (label, command) in [
        ("Jobs exported", "export"),
        ("Jobs of a group paused", "job pause --group DEFAULT"),
        ("Jobs deleted at once", "clear --force"),
    ] {
        case(label, 100_000, async |server, size| {
            server.apply(&server.client, yearly_jobs(size))?;
            span(async { server.command(command.split(' ')) }).await
        })
        .await?;
    }
    case("Tenants created, each with a job every second", 5000, tenants).await?;
    case("Bytes of job data, through 1,000 runs", 500_000, large_data).await?;
    case("Runs that log 20,000 lines", 200, chatty).await?;
    case("Sparse cron triggers under 32 calendars", 10_000, sparse).await?;
    case("Times caught up by 1,000 jobs after an outage", 1_000_000, catch_up).await?;
    case("Runs while a listener reads nothing", 100_000, async |server, size| {
        let _unread = server.client.events(&EventFilter::default()).await?;
        catch_up(server, size).await
    })
    .await
}

async fn case(
    label: &str,
    size: usize,
    work: impl AsyncFn(&Server, usize) -> Result<Span>,
) -> Result<()> {
    let measure = async |size| {
        let server = Server::start()?;
        let (calm, start) = (server.stranger("calm").await?, now() + Duration::from_secs(1));
        let spacing = Duration::from_secs(1) / WATCHERS;
        server.schedule(&calm, every_second(WATCHERS, 3600, spacing, start), start).await?;
        let (began, ended) = work(&server, size).await?;
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut runs = calm.runs_up_to(RunQuery::default(), usize::MAX).await?;
        runs.retain(|run| run.succeeded() && (began..ended + spacing).contains(&run.scheduled_at));
        anyhow::Ok((ended.since(began).as_secs_f64(), Spread::of_runs(&runs)?))
    };
    let ((tenth, _), (all, Spread { p99, most, .. })) =
        (measure(size / 10).await?, measure(size).await?);
    println!(
        "  | {label} | {size} | {tenth:.2} | {all:.2} | {:.1} | {p99:.1}, {most:.1} |",
        all / tenth
    );
    Ok(())
}

async fn span<T>(work: impl Future<Output = Result<T>>) -> Result<Span> {
    let began = now();
    work.await.map(|_| (began, now()))
}

/// No two are alike.
fn yearly_jobs(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|index| {
        let cron = format!("{} {} 3 {} * ? 2099", index % 60, index / 60 % 60, 1 + index % 28);
        let own = format!("description = 'Customer {index}'\ndata.customer = {index}");
        job(index, "counter.wasm", &format!("{own}\ntrigger = [{{ cron = '{cron}' }}]"))
    })
}

async fn quartz_file(server: &Server, size: usize) -> Result<Span> {
    let job = |index| {
        format!(
            "<job>\n  <name>job-{index}</name>\n  <job-class>com.acme.counter</job-class>\n</job>\n\
             <trigger>\n  <cron>\n    <name>trigger-{index}</name>\n    <job-name>job-{index}</job-name>\n    \
             <cron-expression>{} 0 3 1 1 ? 2099</cron-expression>\n  </cron>\n</trigger>\n",
            index % 60,
        )
    };
    let jobs: String = (0..size).map(job).collect();
    server.write(
        "jobs.xml",
        &format!("<job-scheduling-data><schedule>{jobs}</schedule></job-scheduling-data>"),
    )?;
    server.apply(&server.client, yearly_jobs(1))?;
    span(async { server.command(["apply", "jobs.xml", "--zone", "UTC"]) }).await
}

async fn tenants(server: &Server, size: usize) -> Result<Span> {
    let counter = bytes::Bytes::from(std::fs::read(crate::COUNTER)?);
    let spec = from_value(json!({ "name": "a", "module": "m", "trigger": [{ "every": "1s" }] }))?;
    span(async {
        for index in 0..size {
            let new =
                NewTenant { name: format!("t{index}").parse()?, settings: Default::default() };
            server.client.create_tenant(&new).await?;
            let client = server.client.clone().for_tenant(new.name);
            client.add_module(&"m".parse()?, counter.clone(), |_| {}).await?;
            client.put_job(&spec).await?;
        }
        Ok(())
    })
    .await
}

async fn large_data(server: &Server, size: usize) -> Result<Span> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut entry = |index| format!("data.k{index} = '{:092x}'\n", random.u128(..));
    let data: String = (0..size / 100).map(&mut entry).collect();
    server.apply(&server.client, [job(0, "counter.wasm", &data)].into_iter())?;
    fire(server, 1000).await
}

async fn chatty(server: &Server, size: usize) -> Result<Span> {
    server.apply(&server.client, [job(0, "probe.wasm", "data.do = 'flood'")].into_iter())?;
    fire(server, size).await
}

async fn fire(server: &Server, times: usize) -> Result<Span> {
    span(async {
        for _ in 0..times {
            server.client.fire(&key(0), Default::default(), None).await?;
        }
        wait_for_successes(&server.client, times).await
    })
    .await
}

/// Only a Friday the 13th in a month that no calendar excludes is left.
async fn sparse(server: &Server, size: usize) -> Result<Span> {
    let calendar = |level: usize| {
        let rule = match level {
            0 => "weekly = ['sat', 'sun', 'mon', 'tue', 'wed', 'thu']".into(),
            _ => format!("base = 'c{}'\ncron = '* * * ? {} *'", level - 1, 1 + level % 9),
        };
        format!("[[calendar]]\nname = 'c{level}'\nzone = 'Europe/Berlin'\n{rule}\n")
    };
    let job = |index| {
        let cron = format!("cron = '{} 30 2 13 * ?', zone = 'America/New_York'", index % 60);
        job(index, "counter.wasm", &format!("trigger = [{{ {cron}, calendar = 'c31' }}]"))
    };
    let manifest = (0..32).map(calendar).chain((0..size).map(job));
    span(async { server.apply(&server.client, manifest) }).await
}

/// The outage is a suspension, so that the neighbour goes on.
async fn catch_up(server: &Server, size: usize) -> Result<Span> {
    let (client, times) = (&server.client, size / 1000);
    let start = now() + Duration::from_secs(1);
    let trigger = format!("every = '1ms', start = {start}, times = {times}, misfire = 'catch-up'");
    let jobs =
        (0..1000).map(|index| job(index, "counter.wasm", &format!("trigger = [{{ {trigger} }}]")));
    client.set_suspended(true).await?;
    server.schedule(client, jobs, start).await?;
    tokio::time::sleep(Duration::from_millis(times as u64)).await;
    ensure!(client.status().await?.runs[Outcome::Succeeded] == 0, "it was not held");
    span(async {
        client.set_suspended(false).await?;
        wait_for_successes(client, size).await
    })
    .await
}
