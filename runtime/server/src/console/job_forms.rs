//! Creating and editing a job, firing it, and editing its data.

use axum::routing::get;
use serde_json::{Value, json};
use tickcell_model::{FieldPath, JobDataMap, JobSpec, Refusal, deserialize};

use super::{
    Page, Pages,
    field::{Field, Input::*, field, options},
    form::{Form, Section, difference},
    frame::Frame,
    gate::Posted,
    go, triggers, wording,
};
use crate::{
    extract::PathKey,
    guard::{ADMIN, OPERATE},
};

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/new-job", ADMIN, get(create).post(create))
        .add("/jobs/{group}/{name}/edit", ADMIN, get(edit).post(edit))
        .add("/jobs/{group}/{name}/fire", OPERATE, get(fire).post(fire))
        .add("/jobs/{group}/{name}/data", OPERATE, get(edit_data).post(edit_data));
}

async fn create(frame: Frame, posted: Posted) -> Page {
    let key = [field("name", "Name", Text, "").required(), field("group", "Group", Text, "")];
    let main = Section::open("Job", [key.into(), main_fields(&frame).await?].concat());
    let schedule = Section::open("Schedule", triggers::schedule_fields(&frame, true).await?);
    let sections = [main, schedule].into_iter().chain(settings(&frame).await?);
    let form =
        Form::new(&frame, "New job", "Create job", frame.url("/jobs"), Vec::from_iter(sections));

    let mut blank = json!(
        deserialize::<JobSpec>(json!({ "name": "-", "module": "-" })).map_err(Refusal::from)?
    );
    (blank["name"], blank["module"]) = (Value::Null, frame.query().get("module").into());
    form.serve(blank, posted, async |mut job| {
        job["trigger"] = job.get("trigger").into_iter().cloned().collect();
        Ok(go(&frame.job_url(&frame.tenant.add_job(deserialize(job)?).await?), "saved"))
    })
    .await
}

async fn edit(frame: Frame, PathKey(key): PathKey, posted: Posted) -> Page {
    let (job, url) = (frame.tenant.job(&key).await?, frame.job_url(&key));
    let main = Section::open("Job", main_fields(&frame).await?);
    let sections = Vec::from_iter([main].into_iter().chain(settings(&frame).await?));
    let form = Form::new(&frame, format!("Edit {key}"), "Save", url.clone(), sections);
    let form = form.noting(wording::warning(&job.source));
    form.serve(json!(job.spec), posted, async |job| {
        frame.tenant.edit_job(deserialize(job)?).await?;
        Ok(go(&url, "saved"))
    })
    .await
}

async fn fire(frame: Frame, PathKey(key): PathKey, posted: Posted) -> Page {
    let url = frame.job_url(&key);
    let hint =
        "Laid over the job's data for this firing only, such as {\"cursor\": 0}. It may be empty.";
    let mut fields = vec![field("data", "Data", Json, hint)];
    if let Some(pool) = frame.tenant.job(&key).await?.spec.pool() {
        let workers = frame.tenant.pool(pool).into_iter().flat_map(|pool| pool.workers);
        let worker = field("worker", "Worker", Text, "Empty goes by the job's route.");
        fields.push(worker.suggesting(workers.map(|worker| worker.name)));
    }
    let section = Section::open("", fields);
    let form = Form::new(&frame, format!("Fire {key}"), "Fire", url.clone(), [section]);
    form.serve(json!({}), posted, async |typed| {
        frame.tenant.fire_with_key(&key, deserialize(typed)?, None).await?;
        Ok(go(&url, "fired"))
    })
    .await
}

async fn edit_data(frame: Frame, PathKey(key): PathKey, posted: Posted) -> Page {
    let (data, url) = (json!(frame.tenant.job_data(&key).await?), frame.job_url(&key));
    let hint = "Only the keys that you change are written, so what runs store meanwhile is kept.";
    let section =
        Section::open("", [field("data", "Job data", Json, hint), field("shown", "", Hidden, "")]);
    let form = Form::new(&frame, format!("Data of {key}"), "Save", url.clone(), [section]);
    form.serve(json!({ "shown": data.to_string(), "data": data }), posted, async |typed| {
        let shown = serde_json::from_str(typed["shown"].as_str().unwrap_or_default());
        let edits = difference(&shown.map_err(Refusal::invalid)?, &json!(data_in(&typed)?), 0);
        frame.tenant.edit_data(&key, edits).await?;
        Ok(go(&url, "saved"))
    })
    .await
}

fn data_in(typed: &Value) -> Result<JobDataMap, Refusal> {
    let data = deserialize::<Option<_>>(&typed["data"]);
    Ok(data.map_err(|problem| problem.within(&FieldPath::of("data")))?.unwrap_or_default())
}

async fn main_fields(frame: &Frame) -> Result<Vec<Field>, Refusal> {
    let modules = frame.tenant.modules().await?.into_iter().map(|module| module.name);
    let hint = "An uploaded module. It runs the newest version, or with @3, that one.";
    Ok(vec![
        field("module", "Module", Text, hint).suggesting(modules),
        field("description", "Description", Text, ""),
    ])
}

async fn settings(frame: &Frame) -> Result<[Section; 5], Refusal> {
    let channels = frame.tenant.channels().await?.into_iter().map(|channel| channel.name);
    let overlap = options(&[
        ("wait", "Wait for it"),
        ("skip", "Skip the new time"),
        ("replace", "Interrupt it"),
        ("allow", "Run beside it"),
    ]);
    let pools = frame.tenant.pools()?.into_iter().map(|pool| pool.info.name);
    let routes = options(&[
        ("", "The default: the least loaded"),
        ("least-loaded", "The least loaded"),
        ("first", "The first"),
        ("last", "The last"),
        ("round-robin", "Each in turn"),
        ("random", "Any at random"),
        ("consistent-hash", "Always the same"),
        ("least-frequent", "The least often used"),
        ("least-recent", "The least recently used"),
        ("failover", "The first that answers"),
        ("busy-over", "The first that is not running it"),
    ]);
    let stdout = options(&[("log", "Its log"), ("reply", "A JSON reply")]);
    Ok([
        Section::folded(
            "Retries and alerts",
            [
                field(
                    "retry.attempts",
                    "Attempts",
                    Number,
                    "In all, with the first. Empty means no retries.",
                ),
                field("retry.backoff", "First wait", Text, "Such as 10s. It doubles each time."),
                field("retry.max_backoff", "Longest wait", Text, "Such as 10m."),
                field("alert.to", "Alert channels", List, "With commas between them.")
                    .suggesting(channels),
                field(
                    "alert.overdue",
                    "Overdue after",
                    Text,
                    "How long it may go without a success, such as 25h.",
                ),
                field(
                    "alert.repeat",
                    "Repeat alerts after",
                    Text,
                    "While it keeps failing. The default is 1h.",
                ),
            ],
        ),
        Section::folded(
            "Limits and overlap",
            [
                field("limits.timeout", "Timeout", Text, ""),
                field("limits.memory", "Memory", Text, ""),
                field("limits.fuel", "Fuel", Number, "About one unit for each instruction."),
                field("overlap", "If an earlier firing is unfinished", Choice(overlap), ""),
                field(
                    "concurrency",
                    "Most at once",
                    Number,
                    "Only when firings run beside each other.",
                ),
                field("recover", "Run again after a crash", Flag, ""),
                field("durable", "Keep it when its last trigger has finished", Flag, ""),
            ],
        ),
        Section::folded(
            "Workers and shards",
            [
                field("run_on.pool", "Pool", Text, "Empty runs it on the server.")
                    .suggesting(pools),
                field(
                    "run_on.route",
                    "Route",
                    Choice(routes),
                    "Which of the pool's workers gets a run.",
                ),
                field(
                    "shards",
                    "Shards",
                    Text,
                    "How many runs each firing has, or all for one on each worker.",
                ),
                field("handler", "Handler", Text, "Of xxl-job's executors, in place of a module."),
                field("param", "The handler's parameter", Area, ""),
            ],
        ),
        Section::folded(
            "Data and input",
            [
                field(
                    "data",
                    "Data to start with",
                    Json,
                    "A JSON object. A key that you change here is set in the job's data too.",
                ),
                field("persist_data", "Store what runs write", Flag, ""),
                field("args", "Arguments", Lines, "One to a line."),
                field("env", "Environment", Pairs, "One KEY=VALUE to a line."),
                field("stdout", "A WASI command's output is", Choice(stdout), ""),
            ],
        ),
        Section::folded(
            "Grants",
            [
                field("secrets", "Secrets", List, "Given to it as environment variables."),
                field("allow_http", "May reach", List, "Such as https://api.example.com."),
                field("mounts", "Folders", List, "Of those that the operator has granted."),
                field("scheduler", "May ask the scheduler to", List, "read, write, or both."),
            ],
        ),
    ])
}
