//! A burst in which each job has another module than the one before.

use std::fs;

use anyhow::Result;

use crate::{
    bare,
    burst::{self, JOBS},
    results::{Goal, Results},
    server::Server,
};

const MODULES: usize = 1000;

pub(crate) async fn measure(results: &mut Results) -> Result<()> {
    let (server, counter) = (Server::start()?, fs::read(crate::COUNTER)?);
    for index in 0..MODULES {
        // A custom section, with nothing but a name of four bytes.
        let code = [&counter, &[0, 5, 4][..], format!("{index:04}").as_bytes()].concat();
        server.client.add_module(&format!("m{index}").parse()?, code.into(), |_| {}).await?;
    }
    let ours = burst::rate(&server, JOBS, |index| format!("m{}", index % MODULES)).await?;
    drop(server);
    let bare = JOBS as f64 / bare::time_runs(crate::COUNTER.as_ref(), MODULES, JOBS)?.as_secs_f64();
    results.add("Runs a second", ours, ("Bare wasmtime", bare), Goal::AtLeast(0.6));
    Ok(())
}
