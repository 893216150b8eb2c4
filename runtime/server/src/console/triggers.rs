//! A trigger's form, with its schedule in words and its next times, and its buttons.

use askama::Template;
use axum::{
    response::Response,
    routing::{get, post},
};
use serde_json::{Value, json};
use tickcell_model::{
    FieldPath, Refusal, TriggerSpec, Zone,
    api::{IfExists, Preview},
    deserialize,
};

use super::{
    Page, Pages,
    field::{Field, Input::*, field, options},
    form::{Form, Section},
    frame::Frame,
    gate::Posted,
    go, render, wording,
};
use crate::{
    extract::PathKey,
    guard::{ADMIN, OPERATE},
};

const TIMES_SHOWN: usize = 5;
const KINDS: [(&str, &str); 8] = [
    ("cron", "By a cron expression"),
    ("every", "At a fixed interval"),
    ("at", "Once"),
    ("daily", "At an interval within each day"),
    ("calendar_interval", "Every so many days or months"),
    ("fixed_delay", "With a pause after each firing"),
    ("after", "After another job"),
    ("none", "Only when it is fired"),
];
const ANY_KIND: &str = "cron every at daily calendar_interval fixed_delay after";

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/preview", ADMIN, post(preview))
        .add("/jobs/{group}/{name}/new-trigger", ADMIN, get(create).post(create))
        .add("/triggers/{group}/{name}/edit", ADMIN, get(edit).post(edit))
        .add("/triggers/{group}/{name}/pause", OPERATE, post(pause))
        .add("/triggers/{group}/{name}/resume", OPERATE, post(resume))
        .add("/triggers/{group}/{name}/delete", ADMIN, post(delete));
}

#[derive(Template)]
#[template(path = "preview.html")]
struct PreviewPart {
    frame: Frame,
    preview: Result<Preview, Vec<String>>,
}

async fn preview(frame: Frame, Posted(values): Posted) -> Page {
    let mut form = Form::new(&frame, "", "", String::new(), sections(&frame).await?);
    let preview = async {
        let typed = form.read(json!({}), &values.unwrap_or_default())?;
        frame.tenant.preview(deserialize(&typed["trigger"])?, TIMES_SHOWN).await
    };
    let preview = preview.await.map_err(|refusal| match refusal {
        Refusal::Invalid(problems) => problems.iter().map(|it| it.message.clone()).collect(),
        other => vec![other.to_string()],
    });
    render(PreviewPart { frame, preview })
}

async fn create(frame: Frame, PathKey(job): PathKey, posted: Posted) -> Page {
    let hint = "Empty gives it one of its own.";
    let name = Section::folded(
        "Name",
        [
            field("trigger.name", "Name", Text, hint),
            field("trigger.group", "Group", Text, "The default is the job's."),
        ],
    );
    let sections = Vec::from_iter(sections(&frame).await?.into_iter().chain([name]));
    let form = Form::new(
        &frame,
        format!("New trigger for {job}"),
        "Add trigger",
        frame.job_url(&job),
        sections,
    );
    form.serve(json!({ "trigger": { "job": job } }), posted, |typed| {
        save(&frame, typed, IfExists::Fail)
    })
    .await
}

async fn edit(frame: Frame, PathKey(key): PathKey, posted: Posted) -> Page {
    let (trigger, (group, name)) = (frame.tenant.trigger(&key).await?, key.parts());
    let back = frame.job_url(&trigger.job);
    let form =
        Form::new(&frame, format!("Edit the trigger {key}"), "Save", back, sections(&frame).await?);
    let spec = TriggerSpec {
        job: Some(trigger.job),
        group: Some(group),
        name: Some(name),
        ..trigger.spec
    };
    let form = form.noting(wording::warning(&trigger.source));
    form.serve(json!({ "trigger": spec }), posted, |typed| save(&frame, typed, IfExists::Replace))
        .await
}

async fn save(frame: &Frame, typed: Value, if_exists: IfExists) -> Result<Response, Refusal> {
    let saved =
        async { frame.tenant.add_trigger(deserialize(&typed["trigger"])?, if_exists).await };
    match saved.await {
        Ok(trigger) => Ok(go(&frame.job_url(&trigger.job), "saved")),
        Err(Refusal::Invalid(problems)) => Err(problems.within(&FieldPath::of("trigger")).into()),
        Err(other) => Err(other),
    }
}

/// `may_be_none` offers to have no trigger.
pub(super) async fn schedule_fields(
    frame: &Frame,
    may_be_none: bool,
) -> Result<Vec<Field>, Refusal> {
    let calendars = frame.tenant.calendars().await?.into_iter().map(|calendar| calendar.name);
    let kinds = options(&KINDS[..KINDS.len() - usize::from(!may_be_none)]);
    let endings = options(&[("", "Succeeds"), ("failure", "Fails"), ("any", "Ends in any way")]);
    let rule = |key: &str, label, hint, kind| {
        field(&format!("trigger.{key}"), label, Text, hint).required().only(kind)
    };
    Ok(vec![
        field("trigger.kind", "It fires", Kind(kinds), ""),
        rule(
            "cron",
            "Cron expression",
            "Five fields as in a crontab, or six or seven as in Quartz.",
            "cron",
        ),
        rule("every", "Interval", "Such as 30s, 15m or 1h 30m.", "every"),
        rule("at", "Time", "Such as 2030-03-01 09:00.", "at"),
        rule("calendar_interval", "Step", "Such as 1 day or 3 months.", "calendar_interval"),
        rule("fixed_delay", "Pause", "Such as 30s.", "fixed_delay"),
        rule("after", "Other job", "Its group/name.", "after"),
        field("trigger.on", "When that job", Choice(endings), "").only("after"),
        rule("daily.every", "Interval in the day", "Such as 30m.", "daily"),
        field("trigger.daily.from", "From", Text, "Such as 08:00.").only("daily"),
        field("trigger.daily.to", "To", Text, "Such as 17:00.").only("daily"),
        field("trigger.daily.days", "Days", List, "Such as mon, fri. Empty is all.").only("daily"),
        field("trigger.zone", "Time zone", Text, "Empty is the tenant's.")
            .suggesting(Zone::names())
            .only(ANY_KIND),
        field("trigger.calendar", "Calendar", Text, "Its times are left out.")
            .suggesting(calendars)
            .only(ANY_KIND),
    ])
}

async fn sections(frame: &Frame) -> Result<[Section; 3], Refusal> {
    let misfire = options(&[
        ("fire-once", "Fire once, as soon as it can"),
        ("skip", "Wait for the next time"),
        ("catch-up", "Fire every missed time"),
        ("restart", "Start the interval again"),
        ("restart-remaining", "Start again, less those missed"),
    ]);
    let gap = options(&[("shift", "Fire after the jump"), ("skip", "Skip it")]);
    Ok([
        Section::open("Schedule", schedule_fields(frame, false).await?),
        Section::folded(
            "Start and end",
            [
                field("trigger.start", "Start", Text, "Such as 2030-03-01 09:00."),
                field("trigger.start_after", "Or start after", Text, "Such as 10m."),
                field("trigger.end", "End", Text, ""),
                field("trigger.times", "Times in all", Number, ""),
            ],
        ),
        Section::folded(
            "More settings",
            [
                field("trigger.description", "Description", Text, ""),
                field("trigger.misfire", "If a time is missed", Choice(misfire), ""),
                field(
                    "trigger.misfire_threshold",
                    "A time is missed after",
                    Text,
                    "The default is 60s.",
                ),
                field("trigger.dst_gap", "If the clocks jump over a time", Choice(gap), ""),
                field("trigger.jitter", "Jitter", Text, "Delays each start by up to this long."),
                field(
                    "trigger.priority",
                    "Priority",
                    Number,
                    "Higher goes first. The default is 5.",
                ),
                field("trigger.data", "Data", Json, "Laid over the job's data."),
            ],
        ),
    ])
}

async fn pause(frame: Frame, PathKey(key): PathKey) -> Page {
    frame.tenant.pause_trigger(&key).await?;
    Ok(go(&frame.job_url(&frame.tenant.trigger(&key).await?.job), "paused"))
}

async fn resume(frame: Frame, PathKey(key): PathKey) -> Page {
    let job = frame.tenant.trigger(&key).await?.job;
    frame.tenant.resume_trigger(&key).await?;
    Ok(go(&frame.job_url(&job), "resumed"))
}

async fn delete(frame: Frame, PathKey(key): PathKey) -> Page {
    let job = frame.tenant.trigger(&key).await?.job;
    frame.tenant.delete_trigger(&key).await?;
    // One that is not durable has gone with it.
    let url = frame.tenant.job_data(&job).await.map_or(frame.url("/jobs"), |_| frame.job_url(&job));
    Ok(go(&url, "deleted"))
}
