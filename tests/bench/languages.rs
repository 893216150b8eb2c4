//! What one run of each language's template costs. This needs their toolchains.

use std::{fs, time::Duration};

use anyhow::Result;
use tickcell_model::Size;
use tickcell_project::{Language, Project};

use crate::{
    bare, burst,
    lateness::{self, LEAD},
    results::{Goal, Results},
    server::Server,
    timed,
};

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let (folder, mut own_cost) = (tempfile::tempdir()?, None);
    for language in [Language::Rust, Language::C, Language::Go, Language::Js, Language::Python] {
        let module =
            Project::create(&folder.path().join(language.to_string()), language)?.build()?;
        let runs = if matches!(language, Language::Rust | Language::C) { 100_000 } else { 10_000 };
        let bare = bare::time_runs(&module, 1, runs)?.as_secs_f64() * 1e6 / runs as f64;
        let (server, code) = (Server::start()?, fs::read(&module)?);
        let size = Size::from(code.len());
        let upload = timed(server.client.add_module(&"m".parse()?, code.into(), |_| {})).await?;
        let ours = 1e6 / burst::rate(&server, runs, |_| "m".into()).await?;
        println!("  {language}: {size}, uploaded in {upload:.1?}; {ours:.1} µs for each run");
        // The scheduler's own cost is all that it adds to the lightest guest.
        match own_cost {
            None => {
                own_cost = Some(ours - bare);
                results.add("rust, in µs a run", ours, ("Bare wasmtime", bare), Goal::None);
            }
            Some(own) => {
                let what = format!("{language}, less what is added to rust");
                results.add(&what, ours - own, ("Bare wasmtime", bare), Goal::AtMost(1.3));
            }
        }
    }

    let (server, python) = (Server::start()?, fs::read(folder.path().join("python/job.wasm"))?);
    let late = lateness::measure(&server, &server.client, 100, Duration::from_millis(10));
    let upload = async {
        tokio::time::sleep(2 * LEAD).await;
        anyhow::Ok(server.client.add_module(&"python".parse()?, python.into(), |_| {}).await?)
    };
    let (late, _) = tokio::try_join!(late, upload)?;
    results.add_limit("Other jobs' p99 in ms, while Python compiles", late.p99, 10.0);
    Ok(())
}
