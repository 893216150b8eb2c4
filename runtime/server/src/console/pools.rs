use askama::Template;
use axum::{
    response::IntoResponse,
    routing::{get, post},
};
use serde_json::json;
use tickcell_model::{
    PoolKind,
    api::{self, CreatedPool, PageQuery, PoolDetail, WorkerState},
    deserialize,
};

use super::{
    PAGE_SIZE, Page, Pages,
    field::{Input::*, field, options},
    form::{Form, Section},
    frame::Frame,
    gate::Posted,
    go, render,
};
use crate::{
    extract::PathName,
    guard::{ADMIN, VIEW},
};

pub(super) fn routes(pages: &mut Pages) {
    pages.add("/pools", VIEW, get(list)).add("/new-pool", ADMIN, get(create).post(create)).add(
        "/pools/{name}/delete",
        ADMIN,
        post(delete),
    );
}

#[derive(Template)]
#[template(path = "pools.html")]
struct Pools {
    frame: Frame,
    page: api::Page<PoolDetail, String>,
}

#[derive(Template)]
#[template(path = "new_pool.html")]
struct Created {
    frame: Frame,
    pool: CreatedPool,
}

async fn list(frame: Frame) -> Page {
    let query = PageQuery { cursor: Some(frame.query().get("cursor").into()), limit: PAGE_SIZE };
    let page = query.cut(frame.tenant.pools()?, |pool| pool.info.name.as_str());
    render(Pools { frame, page })
}

async fn create(frame: Frame, posted: Posted) -> Page {
    let kinds =
        options(&[("wasm", "tickcell's, which run modules"), ("xxl-job", "xxl-job's executors")]);
    let mut fields = vec![
        field("name", "Name", Text, "For xxl-job's executors, their app name.").required(),
        field("kind", "Workers", Choice(kinds), ""),
        field("token", "Token", Text, "One that executors have already. Empty makes a new one."),
        field("allow", "Executors' networks", List, "Only for xxl-job's, such as 10.1.0.0/16."),
        field(
            "lease",
            "Lease",
            Text,
            "How long a worker may be silent. By default 10s, or for executors 90s.",
        ),
    ];
    if frame.is_operator() && frame.tenant.definition().is_the_operators() {
        fields.push(field("shared", "Let every tenant run jobs on it", Flag, ""));
    }
    let form = Form::new(
        &frame,
        "New pool",
        "Create pool",
        frame.url("/pools"),
        [Section::open("", fields)],
    );
    form.serve(json!({}), posted, async |typed| {
        let pool = frame.tenant.create_pool(deserialize(typed)?).await?;
        Ok(render(Created { frame: frame.clone(), pool }).into_response())
    })
    .await
}

async fn delete(frame: Frame, PathName(name): PathName) -> Page {
    frame.tenant.delete_pool(&name).await?;
    Ok(go(&frame.url("/pools"), "deleted"))
}

fn tone(state: &WorkerState) -> &'static str {
    match state {
        WorkerState::Ready => "good",
        WorkerState::Away => "bad",
        WorkerState::Draining => "warn",
    }
}
