use std::{num::NonZeroU32, path::PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use tickcell_client::Client;
use tickcell_host::{Builder, Clock, CompileLimits};
use tickcell_model::{
    IpNet, Mount, Name, Size, TimeSpan,
    worker::{Join, PROTOCOL},
};
use tickcell_worker::{Mode, Sandbox, Setup, guests_runtime};
use tokio::{sync::watch, time::timeout};

use crate::{
    arguments::{folder, network},
    compile,
    connect::{is_local, server_and_token},
    exec::compiled_dir,
    logging::{self, Logging},
    output::Output,
    signals::Signals,
};

#[derive(clap::Args)]
pub(crate) struct Worker {
    /// The pool to join. Its token is in TICKCELL_TOKEN, and the server's address in TICKCELL_URL
    #[arg(long)]
    pool: Name,
    /// What its runs and routes know it as [default: this machine's name and the process id]
    #[arg(long)]
    name: Option<Name>,
    /// The most live runs
    #[arg(long, value_name = "N", default_value_t = Builder::DEFAULT_MAX_RUNNING)]
    max_running: NonZeroU32,
    /// For all live runs together
    #[arg(long, value_name = "SIZE", default_value_t = Builder::DEFAULT_MAX_MEMORY)]
    max_memory: Size,
    /// How long live runs have to end after SIGTERM
    #[arg(long, value_name = "SPAN", default_value_t = Builder::DEFAULT_SHUTDOWN_GRACE.into())]
    shutdown_grace: TimeSpan,
    /// Where a granted folder is on this machine, in a pool that is not the operator's
    #[arg(long = "mount", value_name = "[NAME=]DIR[:rw]", value_parser = folder)]
    mounts: Vec<(Name, Mount)>,
    /// Addresses that are not public, and that all jobs may reach from here
    #[arg(long = "allow-network", value_name = "CIDR", value_parser = network)]
    networks: Vec<IpNet>,
    /// For compiled code [default: in the user's cache folder]
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// How the log on stderr is written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: logging::Format,
}

impl Worker {
    pub(crate) async fn run(self, output: Output) -> Result<()> {
        let _flush = Logging::of(self.log_format).start();
        let (url, token) = server_and_token()?;
        if url.scheme() == "http" && !is_local(&url) {
            tracing::warn!(
                "the token and jobs' secrets cross the network in the clear; give the server TLS"
            );
        }
        #[cfg(unix)]
        crate::serve::allow_more_open_files();
        let name = match self.name {
            Some(name) => name,
            None => {
                format!("{}-{}", hostname::get()?.to_string_lossy(), std::process::id()).parse()?
            }
        };
        let sandbox = Sandbox::new(Setup {
            max_memory: self.max_memory,
            cache_folder: self.cache_dir.or_else(compiled_dir),
            compiler: Some(compile::in_a_child(CompileLimits::default())?),
            ..Setup::new(self.max_running.get())
        })?;
        let (mut signals, (mode, modes), guests) =
            (Signals::new()?, watch::channel(Mode::Working), guests_runtime()?);
        let worker = tickcell_worker::Worker {
            client: Client::new(url.clone(), &token, Name::DEFAULT_TENANT)?,
            join: Join {
                protocol: PROTOCOL,
                pool: self.pool.clone(),
                name: name.clone(),
                slots: self.max_running,
            },
            guests: guests.handle().clone(),
            clock: || Clock::System.now(),
            mounts: self.mounts.into_iter().collect(),
            allow_networks: self.networks,
        };

        let first_join = std::sync::Once::new();
        let on_join = || {
            tracing::info!("joined the pool {} at {url}, as {name}", self.pool);
            first_join.call_once(|| {
                drop(output.show(&json!({ "pool": self.pool, "name": name }), |_| {}))
            });
        };
        let drain = async {
            signals.next().await;
            tracing::info!(
                "draining; live runs have {} to end, or until a second signal",
                self.shutdown_grace
            );
            mode.send_replace(Mode::Draining);
            timeout(self.shutdown_grace.duration(), signals.next()).await.ok();
            mode.send_replace(Mode::CuttingOff);
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = worker.run(sandbox, modes, on_join) => ended,
            never = drain => never,
        };
        guests.shutdown_background();
        ended.context("the server has refused this worker")
    }
}
