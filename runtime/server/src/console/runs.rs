use askama::Template;
use axum::{
    response::IntoResponse,
    routing::{get, post},
};
use tickcell_model::{
    DataChanges, Outcome, Run, RunId, RunState,
    api::{Log, LogQuery, Relatives, RunQuery},
};

use super::{
    PAGE_SIZE, Page, Pages,
    field::Values,
    frame::Frame,
    go, render,
    wording::{self, Meter},
};
use crate::{
    extract::{PathRun, Query},
    guard::{OPERATE, VIEW},
};

/// Tells the page's script that no more lines will come.
const COMPLETE_HEADER: &str = "X-Complete";

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/runs", VIEW, get(list))
        .add("/runs/{id}", VIEW, get(show))
        .add("/runs/{id}/log", VIEW, get(more_lines))
        .add("/runs/{id}/interrupt", OPERATE, post(interrupt))
        .add("/runs/{id}/retry", OPERATE, post(retry));
}

#[derive(Template)]
#[template(path = "runs.html")]
struct Runs {
    frame: Frame,
    query: Values,
    runs: Vec<Run>,
    next: Option<RunId>,
    /// What is wrong with the job that was typed.
    error: Option<String>,
}

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    frame: Frame,
    url: String,
    run: Run,
    relatives: Relatives,
    log: Log,
}

#[derive(Template)]
#[template(path = "log.html")]
struct Lines {
    frame: Frame,
    log: Log,
}

async fn list(frame: Frame) -> Page {
    let query = frame.query();
    let job =
        Some(query.get("job").trim()).filter(|job| !job.is_empty()).map(str::parse).transpose();
    let (state, cursor) = (query.get("state").parse().ok(), query.get("cursor").parse().ok());
    let (runs, next, error) = match job {
        Ok(job) => {
            let page = frame
                .tenant
                .runs(RunQuery { job, state, cursor, limit: PAGE_SIZE, since: None })
                .await?;
            (page.items, page.next, None)
        }
        Err(error) => (Vec::new(), None, Some(format!("{error}"))),
    };
    render(Runs { frame, query, runs, next, error })
}

fn states() -> Vec<String> {
    let states = [RunState::Running].into_iter().chain(Outcome::ALL.map(RunState::Ended));
    states.map(|state| state.to_string()).collect()
}

async fn show(frame: Frame, PathRun(id): PathRun) -> Page {
    // A page that is shown already gets its new lines by itself.
    let (tenant, after) = (&frame.tenant, if frame.is_refresh { u64::MAX } else { 0 });
    let (run, relatives, log) =
        tokio::try_join!(tenant.run(id), tenant.relatives(id), tenant.log(id, after))?;
    render(RunPage { url: frame.url_of("runs", id), frame, run, relatives, log })
}

async fn more_lines(frame: Frame, PathRun(id): PathRun, Query(query): Query<LogQuery>) -> Page {
    let log = frame.tenant.log(id, query.after).await?;
    let complete = log.complete.then_some([(COMPLETE_HEADER, "1")]);
    Ok((complete, render(Lines { frame, log })?).into_response())
}

impl RunPage {
    fn is_live(&self) -> bool {
        self.run.state == RunState::Running
    }

    fn may_be_retried(&self) -> bool {
        let last = self.relatives.attempts.last();
        last.is_some_and(|last| last.state != RunState::Running && !last.succeeded())
    }

    fn meters(&self) -> Vec<Meter> {
        let Run { limits, started_at, finished_at, fuel, peak_memory, .. } = self.run;
        let Some((limits, start)) = limits.zip(started_at) else { return Vec::new() };
        let (took, timeout) = (finished_at.unwrap_or(self.frame.now).since(start), limits.timeout);
        let share = took.div_duration_f64(timeout.duration());
        let mut meters = vec![
            Meter { name: "Time", share, used: wording::length(took), limit: timeout.to_string() },
            // A guest reports its fuel between time slices, and not while it waits.
            Meter::counting(
                if self.is_live() { "Fuel, at least" } else { "Fuel" },
                fuel.0,
                limits.fuel.0,
            ),
            Meter::of_sizes("Memory", peak_memory, limits.memory),
        ];
        // A handler runs in no sandbox.
        meters.truncate(if self.run.module.is_some() { 3 } else { 1 });
        meters
    }
}

async fn interrupt(frame: Frame, PathRun(id): PathRun) -> Page {
    frame.tenant.interrupt_run(id).await?;
    Ok(go(&frame.url_of("runs", id), "interrupted"))
}

async fn retry(frame: Frame, PathRun(id): PathRun) -> Page {
    frame.tenant.retry(id).await?;
    Ok(go(&frame.url_of("runs", id), "retried"))
}
