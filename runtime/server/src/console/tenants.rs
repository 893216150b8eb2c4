//! The operator's pages.

use std::time::Duration;

use askama::Template;
use axum::{
    extract::State,
    routing::{get, post},
};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tickcell_model::{
    FieldPath, Name, TenantDef, TenantState, Zone,
    api::{NewTenant, NodeInfo, PageQuery, SchedulerInfo, SchedulerState, Status},
    deserialize,
};

use super::{
    PAGE_SIZE, Page, Pages,
    field::{Input::*, field},
    form::{Form, Section, difference},
    frame::Frame,
    gate::Posted,
    go, render, wording,
};
use crate::{App, extract::Whole, forward, guard::OPERATOR};

const LIST: &str = "/tenants";

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add_outside(LIST, OPERATOR, get(list))
        .add_outside("/tenants/new", OPERATOR, get(create).post(create))
        .add_outside("/scheduler/start", OPERATOR, post(start))
        .add_outside("/scheduler/standby", OPERATOR, post(standby))
        .add("/settings", OPERATOR, get(edit).post(edit))
        .add("/suspend", OPERATOR, post(suspend))
        .add("/resume", OPERATOR, post(resume))
        .add("/delete", OPERATOR, get(delete).post(delete));
}

#[derive(Template)]
#[template(path = "tenants.html")]
struct Tenants {
    frame: Frame,
    info: SchedulerInfo,
    search: String,
    nodes: Vec<NodeInfo>,
    /// One that is between two nodes has no figures.
    tenants: Vec<(TenantDef, Option<Status>)>,
    next: Option<String>,
}

impl Tenants {
    fn node_of(&self, tenant: &TenantDef) -> Option<&NodeInfo> {
        self.nodes.iter().find(|node| node.tenants.binary_search(&tenant.name).is_ok())
    }
}

async fn list(frame: Frame, State(app): State<App>) -> Page {
    let (query, scheduler) = (frame.query(), &app.scheduler);
    let search = query.get("q").trim().to_lowercase();
    let page = PageQuery { cursor: Some(query.get("cursor").into()), limit: PAGE_SIZE };
    let (page, info, nodes) =
        tokio::try_join!(scheduler.tenants(&search, page), scheduler.info(), scheduler.nodes())?;
    let statuses = join_all(page.items.iter().map(|it| forward::status_of(&app, &it.name))).await;
    let tenants = page.items.into_iter().zip(statuses).collect();
    render(Tenants { frame, info, search, nodes, tenants, next: page.next })
}

async fn create(frame: Frame, Whole(scheduler): Whole, posted: Posted) -> Page {
    let section = Section::open(
        "",
        [
            field("name", "Name", Text, "Small letters, digits, - and _.").required(),
            field("settings.description", "Description", Text, ""),
        ],
    );
    let form = Form::new(&frame, "New tenant", "Create tenant", LIST.into(), [section]);
    form.serve(json!({}), posted, async |typed| {
        let NewTenant { name, settings } = deserialize(typed)?;
        scheduler.create_tenant(&name, settings).await?;
        Ok(go(LIST, "saved"))
    })
    .await
}

async fn edit(frame: Frame, Whole(scheduler): Whole, posted: Posted) -> Page {
    let (name, old) = (frame.tenant.name(), json!(frame.tenant.definition().settings));
    let table = |table: &str| {
        let entry = |(key, value): (&String, &Value)| {
            let input = if value.is_number() && !["stored", "history", "memory"].contains(&&**key) {
                Number
            } else {
                Text
            };
            field(&format!("{table}.{key}"), &wording::sentence(wording::spaced(key)), input, "")
        };
        Vec::from_iter(old[table].as_object().into_iter().flatten().map(entry))
    };
    let sections = [
        Section::open(
            "Tenant",
            [
                field("description", "Description", Text, ""),
                field("zone", "Time zone", Text, "For the triggers that name none.")
                    .suggesting(Zone::names()),
            ],
        ),
        Section::open(
            "Grants",
            [
                field("allow_http", "May reach", List, "Such as https://api.example.com, or *."),
                field("allow_networks", "Private networks", List, "Such as 10.1.0.0/16."),
                field(
                    "allow_email",
                    "May e-mail",
                    List,
                    "Such as ops@example.com or @example.com.",
                ),
                field(
                    "mounts",
                    "Folders",
                    Json,
                    "Such as {\"reports\": {\"path\": \"/srv/reports\", \"writable\": true}}.",
                ),
            ],
        ),
        Section::open("Quotas", table("quotas")),
        Section::open("Highest limits of a job", table("ceilings")),
    ];
    let form = Form::new(&frame, format!("Settings of {name}"), "Save", LIST.into(), sections);
    let form = form.noting("A field that is left empty goes back to its default.");
    form.serve(old.clone(), posted, async |new| {
        scheduler.set_tenant(name, difference(&old, &new, usize::MAX)).await?;
        Ok(go(LIST, "saved"))
    })
    .await
}

async fn delete(frame: Frame, Whole(scheduler): Whole, posted: Posted) -> Page {
    let name: &Name = frame.tenant.name();
    let section = Section::open("", [field("name", "Its name, to be sure", Text, "").required()]);
    let form = Form::new(&frame, format!("Delete {name}"), "Delete tenant", LIST.into(), [section]);
    let form =
        form.noting("This deletes its jobs, data, history, usage and audit trail, for good.");
    form.serve(json!({}), posted, async |typed| {
        if typed["name"] != name.as_str() {
            return Err(FieldPath::of("name")
                .problem(format!("this tenant is named {name}"))
                .into());
        }
        scheduler.delete_tenant(name).await?;
        Ok(go(LIST, "deleted"))
    })
    .await
}

async fn suspend(frame: Frame, Whole(scheduler): Whole) -> Page {
    scheduler.suspend_tenant(frame.tenant.name()).await?;
    Ok(go(LIST, "paused"))
}

async fn resume(frame: Frame, Whole(scheduler): Whole) -> Page {
    scheduler.resume_tenant(frame.tenant.name()).await?;
    Ok(go(LIST, "resumed"))
}

async fn start(Whole(scheduler): Whole) -> Page {
    scheduler.start_all(Duration::ZERO).await?;
    Ok(go(LIST, "resumed"))
}

async fn standby(Whole(scheduler): Whole) -> Page {
    scheduler.standby_all().await?;
    Ok(go(LIST, "paused"))
}
