use askama::Template;
use axum::{
    Json,
    routing::{get, post},
};
use tickcell_model::{
    ModuleRef, Name, Refusal, Size,
    api::{self, ModuleDetail, ModuleSummary, PageQuery, WhichVersion},
};

use super::{PAGE_SIZE, Page, Pages, frame::Frame, go, render};
use crate::{
    body::Wasm,
    extract::{PathName, Query},
    guard::{ADMIN, VIEW},
    problem::HttpError,
};

pub(super) fn routes(pages: &mut Pages) {
    pages
        .add("/modules", VIEW, get(list))
        .add("/modules", ADMIN, post(upload))
        .add("/modules/{name}", VIEW, get(show))
        .add("/modules/{name}/rollback", ADMIN, post(roll_back))
        .add("/modules/{name}/delete", ADMIN, post(delete));
}

#[derive(Template)]
#[template(path = "modules.html")]
struct Modules {
    frame: Frame,
    page: api::Page<ModuleSummary, String>,
}

#[derive(Template)]
#[template(path = "module.html")]
struct Module {
    frame: Frame,
    url: String,
    module: ModuleDetail,
}

impl Module {
    /// How many of its jobs are pinned to an older version.
    fn behind(&self) -> usize {
        let newest = self.module.summary.newest.version;
        self.module.jobs.iter().filter(|job| job.pinned.is_some_and(|it| it != newest)).count()
    }
}

async fn list(frame: Frame) -> Page {
    let query = PageQuery { cursor: Some(frame.query().get("cursor").into()), limit: PAGE_SIZE };
    let page = query.cut(frame.tenant.modules().await?, |module| module.name.as_str());
    render(Modules { frame, page })
}

async fn show(frame: Frame, PathName(name): PathName) -> Page {
    let module = frame.tenant.module(&name).await?;
    render(Module { url: frame.url_of("modules", name), frame, module })
}

/// The query's `name` is a module's, or a file's. Returns the page to go to.
async fn upload(frame: Frame, Wasm(upload): Wasm) -> Result<Json<String>, HttpError> {
    let module: ModuleRef = frame.query().get("name").trim().parse().map_err(Refusal::invalid)?;
    let name: Name = match module.version() {
        None => module.name().clone(),
        Some(_) => {
            return Err(Refusal::invalid(
                "a module's name has no @; its versions count up by themselves",
            )
            .into());
        }
    };
    let url = frame.url_of("modules", upload.store_as(name).await?.name);
    Ok(Json(format!("{url}?done=uploaded")))
}

async fn roll_back(frame: Frame, PathName(name): PathName, Query(to): Query<WhichVersion>) -> Page {
    frame.tenant.roll_back(&name, to.version).await?;
    Ok(go(&frame.url_of("modules", name), "saved"))
}

async fn delete(frame: Frame, PathName(name): PathName) -> Page {
    frame.tenant.delete_module(&name, None).await?;
    Ok(go(&frame.url("/modules"), "deleted"))
}

fn size(bytes: &u64) -> Size {
    Size(*bytes)
}
