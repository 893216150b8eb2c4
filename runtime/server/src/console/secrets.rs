use askama::Template;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::json;
use tickcell_model::{
    FieldPath, Name, Secret, SecretInfo,
    api::{self, PageQuery},
    deserialize,
};

use super::{
    PAGE_SIZE, Page, Pages,
    field::{Input::*, field},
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
    pages.add("/secrets", VIEW, get(list)).add("/new-secret", ADMIN, get(set).post(set)).add(
        "/secrets/{name}/delete",
        ADMIN,
        post(delete),
    );
}

#[derive(Template)]
#[template(path = "secrets.html")]
struct Secrets {
    frame: Frame,
    page: api::Page<SecretInfo, String>,
}

#[derive(Deserialize)]
struct Typed {
    name: Name,
    value: String,
}

async fn list(frame: Frame) -> Page {
    let query = PageQuery { cursor: Some(frame.query().get("cursor").into()), limit: PAGE_SIZE };
    let page = query.cut(frame.tenant.secrets().await?, |secret| secret.name.as_str());
    render(Secrets { frame, page })
}

async fn set(frame: Frame, posted: Posted) -> Page {
    let section = Section::open(
        "",
        [
            field("name", "Name", Text, "A job gets it as the environment variable of this name.")
                .required(),
            field("value", "Value", Area, "It is encrypted, and never shown again.").required(),
        ],
    );
    let form = Form::new(&frame, "Set a secret", "Save", frame.url("/secrets"), [section]);
    form.serve(json!({ "name": frame.query().get("name") }), posted, async |typed| {
        let Typed { name, value } = deserialize(typed)?;
        // As `tickcell secret set` does, since a pasted value tends to bring one along.
        let value = value.strip_suffix('\n').unwrap_or(&value);
        Secret::check_name(&name).map_err(|why| FieldPath::of("name").problem(why))?;
        Secret::check_value(value).map_err(|why| FieldPath::of("value").problem(why))?;
        frame.tenant.set_secret(&name, value).await?;
        Ok(go(&frame.url("/secrets"), "saved"))
    })
    .await
}

async fn delete(frame: Frame, PathName(name): PathName) -> Page {
    frame.tenant.delete_secret(&name).await?;
    Ok(go(&frame.url("/secrets"), "deleted"))
}
