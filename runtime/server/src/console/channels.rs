use askama::Template;
use axum::routing::{get, post};
use serde_json::{Value, json};
use tickcell_model::{
    api::{ChannelDetail, IfExists},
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
    extract::PathName,
    guard::{ADMIN, VIEW},
};

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/channels", VIEW, get(list))
        .add("/new-channel", ADMIN, get(create).post(create))
        .add("/channels/{name}/edit", ADMIN, get(edit).post(edit))
        .add("/channels/{name}/test", ADMIN, post(test))
        .add("/channels/{name}/delete", ADMIN, post(delete));
}

#[derive(Template)]
#[template(path = "channels.html")]
struct Channels {
    frame: Frame,
    channels: Vec<ChannelDetail>,
}

async fn list(frame: Frame) -> Page {
    let channels = frame.tenant.channels().await?;
    render(Channels { frame, channels })
}

async fn create(frame: Frame, posted: Posted) -> Page {
    let section =
        section(Some(field("name", "Name", Text, "What a job's alert calls it.").required()));
    let form =
        Form::new(&frame, "New channel", "Create channel", frame.url("/channels"), [section]);
    save(&frame, form, json!({}), posted, IfExists::Fail).await
}

async fn edit(frame: Frame, PathName(name): PathName, posted: Posted) -> Page {
    let channel = frame.tenant.channel(&name).await?.channel;
    let form =
        Form::new(&frame, format!("Edit {name}"), "Save", frame.url("/channels"), [section(None)]);
    save(
        &frame,
        form.noting(wording::warning(&channel.source)),
        json!(channel.spec),
        posted,
        IfExists::Replace,
    )
    .await
}

async fn save(frame: &Frame, form: Form, old: Value, posted: Posted, if_exists: IfExists) -> Page {
    form.serve(old, posted, async |typed| {
        frame.tenant.add_channel(deserialize(typed)?, if_exists).await?;
        Ok(go(&frame.url("/channels"), "saved"))
    })
    .await
}

fn section(name: Option<Field>) -> Section {
    let kinds = options(&[
        ("webhook", "A webhook"),
        ("webhook_secret", "A webhook whose URL is a secret"),
        ("email", "E-mail"),
    ]);
    let formats = options(&[
        ("json", "JSON"),
        ("slack", "Slack"),
        ("dingtalk", "DingTalk"),
        ("feishu", "Feishu"),
        ("wecom", "WeCom"),
    ]);
    let fields = [
        field("kind", "It sends to", Kind(kinds), ""),
        field("webhook", "URL", Text, "Any token of this tenant can read it.")
            .required()
            .only("webhook"),
        field("webhook_secret", "Secret with the URL", Text, "The secret's name.")
            .required()
            .only("webhook_secret"),
        field("email", "Addresses", List, "With commas between them.").required().only("email"),
        field("format", "Format", Choice(formats), "").only("webhook webhook_secret"),
        field("signing_secret", "Secret to sign with", Text, "For JSON, DingTalk and Feishu.")
            .only("webhook webhook_secret"),
    ];
    Section::open("", Vec::from_iter(name.into_iter().chain(fields)))
}

async fn test(frame: Frame, PathName(name): PathName) -> Page {
    frame.tenant.test_channel(&name).await?;
    Ok(go(&frame.url("/channels"), "tested"))
}

async fn delete(frame: Frame, PathName(name): PathName) -> Page {
    frame.tenant.delete_channel(&name).await?;
    Ok(go(&frame.url("/channels"), "deleted"))
}
