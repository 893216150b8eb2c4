use askama::Template;
use axum::routing::get;
use serde::Deserialize;
use tickcell_model::{
    Name, Period,
    api::{Overview, SchedulerState},
};

use super::{
    Page, Pages,
    chart::{Chart, Timeline},
    frame::Frame,
    render, wording,
};
use crate::{
    extract::{Query, Whole},
    guard::VIEW,
};

const RANGES: [(Period, &str, &str); 3] = [
    (Period::Minute, "minute", "1 hour"),
    (Period::Hour, "hour", "2 days"),
    (Period::Day, "day", "30 days"),
];

pub(super) fn routes(pages: &mut Pages) {
    pages.add("", VIEW, get(show));
}

#[derive(Template)]
#[template(path = "overview.html")]
struct OverviewPage {
    frame: Frame,
    overview: Overview,
    is_standby: bool,
    deserted: Vec<Name>,
    period: Period,
    charts: [Chart; 2],
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Range {
    period: Period,
}

async fn show(
    frame: Frame,
    Whole(scheduler): Whole,
    Query(Range { period }): Query<Range>,
) -> Page {
    let (overview, all, info) =
        tokio::try_join!(frame.tenant.overview(), frame.tenant.activity(period), scheduler.info())?;
    let timeline = Timeline { all: &all, period, zone: &frame.zone };
    let charts = [timeline.outcomes(), timeline.lateness()];
    let is_standby = info.state != SchedulerState::Started;
    let deserted = frame.tenant.deserted_pools().await?;
    render(OverviewPage { frame, overview, is_standby, deserted, period, charts })
}
