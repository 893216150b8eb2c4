//! The list of jobs, a job's page, and its buttons.

use askama::Template;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tickcell_model::{
    Key, Pattern, Reason, Run, RunCounts, Why,
    api::{
        JobDetail, JobSearch, JobSummary, KeyQuery, RunMark, RunQuery, TriggerDetail, TriggerState,
    },
    deserialize,
};

use super::{PAGE_SIZE, Page, Pages, field::Values, frame::Frame, go, render, wording};
use crate::{
    extract::PathKey,
    guard::{ADMIN, OPERATE, VIEW},
};

const STRIP_LENGTH: usize = 20;
const RUNS_SHOWN: usize = 10;
const CONDITIONS: [&str; 4] = ["failing", "overdue", "running", "paused"];

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/jobs", VIEW, get(list))
        .add("/jobs/{group}/{name}", VIEW, get(show))
        .add("/jobs/{group}/{name}/pause", OPERATE, post(pause))
        .add("/jobs/{group}/{name}/resume", OPERATE, post(resume))
        .add("/jobs/{group}/{name}/interrupt", OPERATE, post(interrupt))
        .add("/jobs/{group}/{name}/delete", ADMIN, post(delete));
}

#[derive(Template)]
#[template(path = "jobs.html")]
struct Jobs {
    frame: Frame,
    query: Values,
    jobs: Vec<(JobSummary, Vec<RunMark>)>,
    next: Option<Key>,
}

#[derive(Template)]
#[template(path = "job.html")]
struct Job {
    frame: Frame,
    url: String,
    job: JobDetail,
    why: Why,
    /// What was typed as a time to ask about, with the answer.
    asked: (String, Option<Result<Why, String>>),
    triggers: Vec<TriggerDetail>,
    triggers_next: Option<Key>,
    runs: Vec<Run>,
}

async fn list(frame: Frame) -> Page {
    let query = frame.query();
    let (text, group) = (query.get("q").trim(), query.get("group").trim());
    let (group, text) =
        text.split_once('/').filter(|_| text.contains('*')).unwrap_or((group, text));
    let pattern = |text: &str| text.parse::<Pattern>().ok().filter(|_| !text.is_empty());
    let name = pattern(text).filter(|_| query.get("q").contains('*'));
    let search = JobSearch {
        text: if name.is_some() { String::new() } else { text.into() },
        keys: KeyQuery {
            group: pattern(group),
            name,
            cursor: query.get("cursor").parse().ok(),
            limit: PAGE_SIZE,
        },
        condition: deserialize(json!(query.get("state"))).ok(),
    };
    let page = frame.tenant.find_jobs(search).await?;
    let keys = page.items.iter().map(|job| job.key.clone()).collect();
    let strips = frame.tenant.last_runs(keys, STRIP_LENGTH).await?;
    render(Jobs {
        frame,
        query,
        jobs: page.items.into_iter().zip(strips).collect(),
        next: page.next,
    })
}

async fn show(frame: Frame, PathKey(key): PathKey) -> Page {
    let (tenant, query) = (&frame.tenant, frame.query());
    let runs = RunQuery { job: Some(key.clone()), limit: Some(RUNS_SHOWN), ..RunQuery::default() };
    let triggers = KeyQuery {
        cursor: query.get("cursor").parse().ok(),
        limit: Some(RUNS_SHOWN),
        ..KeyQuery::default()
    };
    let (job, why, runs, triggers) = tokio::try_join!(
        tenant.job(&key),
        tenant.why(&key),
        tenant.runs(runs),
        tenant.job_triggers(&key, triggers)
    )?;

    let typed = query.get("at").trim().to_owned();
    let answer = match typed.parse() {
        _ if typed.is_empty() => None,
        // The page shows the viewer's clock, so a time is typed by it too.
        Ok(at) => Some(Ok(tenant.why_at(&key, at, Some(frame.zone.clone())).await?)),
        Err(error) => Some(Err(format!("{error}"))),
    };
    let (url, asked, runs) = (frame.job_url(&key), (typed, answer), runs.items);
    render(Job {
        frame,
        url,
        job,
        why,
        asked,
        triggers: triggers.items,
        triggers_next: triggers.next,
        runs,
    })
}

impl Job {
    fn settings(&self) -> Vec<(String, String)> {
        let Value::Object(mut all) = json!(self.job.spec) else { return Vec::new() };
        all.retain(|key, _| !["name", "group", "description", "module", "data"].contains(&&**key));
        all.iter().map(|(key, value)| (wording::spaced(key), plain(value))).collect()
    }
}

fn plain(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
        Value::Number(number) => wording::figure(number),
        Value::Array(items) => join(items.iter().map(plain).collect()),
        Value::Object(all) => {
            join(all.iter().map(|(key, it)| format!("{key} {}", plain(it))).collect())
        }
        Value::Null => String::new(),
    }
}

fn tone(why: &Why) -> &'static str {
    use Reason::*;
    match why.reason {
        Failed | NoWorker | Misfired | Quota | Suspended | NoSlot => "bad",
        Paused | Blocked | Standby | Retrying | Vetoed | Interrupted => "warn",
        Running => "busy",
        Succeeded | Scheduled | Waiting => "good",
        Rescheduled | Excluded | NotScheduled | Finished | NoRecord => "idle",
    }
}

/// Such as `18 succeeded, 2 failed`.
fn tally(counts: &RunCounts) -> String {
    let seen = counts.iter().filter(|(_, count)| *count > 0);
    let parts = seen
        .map(|(outcome, count)| format!("{} {}", wording::figure(count), wording::spaced(outcome)));
    parts.collect::<Vec<_>>().join(", ")
}

fn tally_of_strip(marks: &[RunMark]) -> String {
    let mut counts = RunCounts::default();
    marks.iter().filter_map(|mark| mark.state.outcome()).for_each(|outcome| counts.add(outcome, 1));
    tally(&counts)
}

async fn pause(frame: Frame, PathKey(key): PathKey) -> Page {
    frame.tenant.pause_job(&key).await?;
    Ok(go(&frame.job_url(&key), "paused"))
}

async fn resume(frame: Frame, PathKey(key): PathKey) -> Page {
    frame.tenant.resume_job(&key).await?;
    Ok(go(&frame.job_url(&key), "resumed"))
}

async fn interrupt(frame: Frame, PathKey(key): PathKey) -> Page {
    frame.tenant.interrupt_job(&key).await?;
    Ok(go(&frame.job_url(&key), "interrupted"))
}

async fn delete(frame: Frame, PathKey(key): PathKey) -> Page {
    frame.tenant.delete_job(&key).await?;
    Ok(go(&frame.url("/jobs"), "deleted"))
}
