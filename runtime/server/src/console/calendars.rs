use askama::Template;
use axum::routing::{get, post};
use chrono::{Datelike, Months, NaiveDate};
use serde_json::{Value, json};
use tickcell_model::{
    CalendarSpec, Coverage, Stretch, WrittenTime, Zone,
    api::{self, CalendarDetail, IfExists, PageQuery},
    counted, deserialize, list as listed,
};

use super::{
    PAGE_SIZE, Page, Pages,
    field::{Field, Input::*, field},
    form::{Form, Section},
    frame::Frame,
    gate::Posted,
    go, render, wording,
};
use crate::{
    extract::PathName,
    guard::{ADMIN, VIEW},
};

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/calendars", VIEW, get(list))
        .add("/new-calendar", ADMIN, get(create).post(create))
        .add("/calendars/{name}", VIEW, get(show))
        .add("/calendars/{name}/edit", ADMIN, get(edit).post(edit))
        .add("/calendars/{name}/delete", ADMIN, post(delete));
}

#[derive(Template)]
#[template(path = "calendars.html")]
struct Calendars {
    frame: Frame,
    page: api::Page<CalendarDetail, String>,
}

#[derive(Template)]
#[template(path = "calendar.html")]
struct Month {
    frame: Frame,
    url: String,
    calendar: CalendarDetail,
    zone: Zone,
    first: NaiveDate,
    today: NaiveDate,
    /// From a Monday, with `None` before the month's first day.
    days: Vec<Option<(NaiveDate, Coverage)>>,
}

async fn list(frame: Frame) -> Page {
    let query = PageQuery { cursor: Some(frame.query().get("cursor").into()), limit: PAGE_SIZE };
    let page = query.cut(frame.tenant.calendars().await?, |calendar| calendar.name.as_str());
    render(Calendars { frame, page })
}

async fn show(frame: Frame, PathName(name): PathName) -> Page {
    let (calendar, exclusions) =
        (frame.tenant.calendar(&name).await?, frame.tenant.exclusions(&name).await?);
    let zone = calendar.spec.zone.clone().unwrap_or(Zone::UTC);
    let today = zone.local(frame.now).date_naive();
    let first = match format!("{}-01", frame.query().get("month")).parse() {
        Ok(WrittenTime::Day(first)) => first,
        _ => today.with_day(1).unwrap_or(today),
    };

    let with_coverage = |date| {
        let day = WrittenTime::Day(date);
        let times = Stretch { first: day.first_instant(&zone), last: day.last_instant(&zone) };
        Some((date, exclusions.coverage(times)))
    };
    let blanks = std::iter::repeat_n(None, first.weekday().num_days_from_monday() as usize);
    let days =
        blanks.chain(first.iter_days().take(first.num_days_in_month().into()).map(with_coverage));
    let (days, url) = (days.collect(), frame.url_of("calendars", name));
    render(Month { frame, url, calendar, zone, first, today, days })
}

impl Month {
    /// The links to the month before and to the month after.
    fn neighbours(&self) -> [String; 2] {
        let months = [self.first - Months::new(1), self.first + Months::new(1)];
        months.map(|month| self.frame.with("month", month.format("%Y-%m")))
    }
}

/// What it excludes, a rule at a time.
fn rules(spec: &CalendarSpec) -> Vec<String> {
    fn all(items: impl IntoIterator<Item: ToString>) -> Option<String> {
        Some(listed(items.into_iter().map(|item| item.to_string()))).filter(|it| !it.is_empty())
    }
    let dates = |count: usize| (count > 0).then(|| counted(count as u64, "date"));
    let rules = [
        all(spec.weekly.iter().map(|day| day.in_words())).map(|days| format!("every {days}")),
        all(&spec.monthly).map(|days| format!("day {days} of each month")),
        all(spec.annual.iter().map(|day| day.in_words()))
            .map(|days| format!("{days} of each year")),
        dates(spec.dates.len()),
        spec.daily.map(|hours| {
            format!(
                "{}{} to {} each day",
                if hours.invert { "all but " } else { "" },
                hours.from,
                hours.to
            )
        }),
        spec.cron.as_ref().map(|cron| cron.in_words()),
        spec.base.as_ref().map(|base| format!("all that {base} excludes")),
        dates(spec.except.len()).map(|dates| format!("but not on {dates}")),
    ];
    rules.into_iter().flatten().collect()
}

async fn create(frame: Frame, posted: Posted) -> Page {
    let sections = sections(Some(field("name", "Name", Text, "").required()));
    let form =
        Form::new(&frame, "New calendar", "Create calendar", frame.url("/calendars"), sections);
    save(&frame, form, json!({}), posted, IfExists::Fail).await
}

async fn edit(frame: Frame, PathName(name): PathName, posted: Posted) -> Page {
    let (calendar, back) = (frame.tenant.calendar(&name).await?, frame.url_of("calendars", &name));
    let form = Form::new(&frame, format!("Edit {name}"), "Save", back, sections(None));
    save(
        &frame,
        form.noting(wording::warning(&calendar.source)),
        json!(calendar.spec),
        posted,
        IfExists::Replace,
    )
    .await
}

async fn save(frame: &Frame, form: Form, old: Value, posted: Posted, if_exists: IfExists) -> Page {
    form.serve(old, posted, async |typed| {
        let calendar = frame.tenant.add_calendar(deserialize(typed)?, if_exists).await?;
        Ok(go(&frame.url_of("calendars", calendar.name), "saved"))
    })
    .await
}

fn sections(name: Option<Field>) -> [Section; 3] {
    let main = [
        field("description", "Description", Text, ""),
        field("zone", "Time zone", Text, "Empty is the tenant's.").suggesting(Zone::names()),
        field("base", "Base calendar", Text, "What that excludes, this does too."),
    ];
    [
        Section::open("Calendar", Vec::from_iter(name.into_iter().chain(main))),
        Section::open(
            "Days that it excludes",
            [
                field("weekly", "Each week", List, "Such as sat, sun."),
                field("monthly", "Each month", Numbers, "Such as 1, 15."),
                field("annual", "Each year", List, "Such as 01-01, 12-25."),
                field("dates", "Dates", Lines, "One to a line, such as 2030-05-06."),
                field(
                    "except",
                    "But not these dates",
                    Lines,
                    "Working days that a rule would exclude.",
                ),
            ],
        ),
        Section::folded(
            "Hours that it excludes",
            [
                field("daily.from", "From", Text, "Such as 22:00."),
                field("daily.to", "To", Text, "Such as 06:00."),
                field("daily.invert", "Exclude the rest of the day instead", Flag, ""),
                field("cron", "Cron expression", Text, "Such as * * 0-5 * * ?"),
            ],
        ),
    ]
}

async fn delete(frame: Frame, PathName(name): PathName) -> Page {
    frame.tenant.delete_calendar(&name).await?;
    Ok(go(&frame.url("/calendars"), "deleted"))
}

fn word(coverage: &Coverage) -> &'static str {
    match coverage {
        Coverage::Nothing => "open",
        Coverage::Part => "partly",
        Coverage::All => "excluded",
    }
}
