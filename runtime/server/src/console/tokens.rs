use askama::Template;
use axum::{
    response::IntoResponse,
    routing::{get, post},
};
use serde_json::json;
use tickcell_model::{TokenInfo, api::CreatedToken, deserialize};

use super::{
    Page, Pages,
    field::{Input::*, field, options},
    form::{Form, Section},
    frame::Frame,
    gate::Posted,
    go, render,
};
use crate::{extract::PathName, guard::ADMIN};

pub(super) fn routes(pages: &mut Pages) {
    pages.add("/tokens", ADMIN, get(list)).add("/new-token", ADMIN, get(create).post(create)).add(
        "/tokens/{name}/delete",
        ADMIN,
        post(revoke),
    );
}

#[derive(Template)]
#[template(path = "tokens.html")]
struct Tokens {
    frame: Frame,
    tokens: Vec<TokenInfo>,
    created: Option<CreatedToken>,
}

async fn list(frame: Frame) -> Page {
    listed(frame, None)
}

fn listed(frame: Frame, created: Option<CreatedToken>) -> Page {
    let mut tokens = frame.tenant.tokens()?;
    tokens.sort_by_key(|token| std::cmp::Reverse(token.created_at));
    render(Tokens { frame, tokens, created })
}

async fn create(frame: Frame, posted: Posted) -> Page {
    let roles = options(&[
        ("view", "View: looks at jobs, runs and logs"),
        ("operate", "Operate: also fires, pauses and retries"),
        ("admin", "Admin: changes everything"),
    ]);
    let section = Section::open(
        "",
        [
            field("name", "Name", Text, "What the audit trail calls it."),
            field("role", "Role", Choice(roles), ""),
            field("expires_in", "Good for", Text, "Such as 12h or 90d.").required(),
        ],
    );
    let form = Form::new(&frame, "New token", "Create token", frame.url("/tokens"), [section]);
    form.serve(json!({ "role": "view", "expires_in": "90d" }), posted, async |typed| {
        let created = frame.tenant.create_token(deserialize(typed)?).await?;
        Ok(listed(frame.clone(), Some(created)).into_response())
    })
    .await
}

async fn revoke(frame: Frame, PathName(id): PathName) -> Page {
    frame.tenant.revoke_token(&id).await?;
    Ok(go(&frame.url("/tokens"), "deleted"))
}
