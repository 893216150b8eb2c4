//! What one run of each language's template costs. This needs their toolchains.

use std::{
    fs, iter,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::Result;
use tickcell_host::Clock;
use tickcell_model::Size;
use tickcell_project::{Language, Project};

use crate::{
    bare,
    server::{Server, wait_for_successes},
    steady::lateness,
};

/// Time to apply the jobs in.
const LEAD: Duration = Duration::from_secs(3);

pub(crate) async fn measure() -> Result<()> {
    println!("languages: a burst of each template, in microseconds of elapsed time for each run");
    let (folder, mut own_cost) = (tempfile::tempdir()?, None);
    for language in [Language::Rust, Language::C, Language::Go, Language::Js, Language::Python] {
        let module =
            Project::create(&folder.path().join(language.to_string()), language)?.build()?;
        let runs = if matches!(language, Language::Rust | Language::C) { 20_000 } else { 4000 };
        let each = |time: Duration| time.as_secs_f64() * 1e6 / runs as f64;
        let bare = each(bare::time_runs(&module, runs)?);
        let (upload, burst) = upload_and_burst(&module, runs).await?;
        // The scheduler's own cost is all that it adds to the lightest guest.
        let own = *own_cost.get_or_insert(each(burst) - bare);
        println!(
            "  {language}: {}, uploaded in {upload:.1?}; tickcell {:.0}, bare {bare:.0}; less the scheduler's {own:.0}, {:.2} times bare",
            Size(module.metadata()?.len()),
            each(burst),
            (each(burst) - own) / bare,
        );
    }

    let (server, python) = (Server::start()?, fs::read(folder.path().join("python/job.wasm"))?);
    let (name, late) =
        ("python".parse()?, lateness(&server, &server.client, 100, Duration::from_millis(10)));
    let upload = async {
        tokio::time::sleep(2 * LEAD).await;
        server.client.add_module(&name, python.into(), |_| {}).await
    };
    let (late, uploaded) = tokio::join!(late, upload);
    println!("  lateness of 100 runs a second, while {} is compiled: {}", uploaded?.name, late?);
    Ok(())
}

async fn upload_and_burst(module: &Path, runs: usize) -> Result<(Duration, Duration)> {
    let (server, began) = (Server::start()?, Instant::now());
    server.client.add_module(&"counter".parse()?, fs::read(module)?.into(), |_| {}).await?;
    let (upload, due) = (began.elapsed(), Clock::System.now() + LEAD);
    server.use_counter(module)?;
    server.schedule(&server.client, iter::repeat_n(format!("at = {due}"), runs), due).await?;
    Ok((upload, wait_for_successes(&server.client, runs).await?.since(due)))
}
