//! The part of a guest's state that is particular to a run.

use std::{sync::Arc, time::Instant};

use parking_lot::Mutex;
use tickcell_model::{Name, RunData, RunRequest, Size, Stdout, Timestamp};
use wasmtime::{Store, bail, format_err};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use crate::{
    GuestState, LiveRun, Sandbox, capability::Reach, command, guest::Kind, log::LogSink,
    mask::Mask, memory::Totals, state::Confines, state::bare_wasi, stdio::Output,
};

/// Searching for them takes about sixty times their size in memory, for each live run.
const MAX_SECRETS_SIZE: Size = Size::kib(64);

pub struct RunTask {
    pub(crate) request: Arc<RunRequest>,
    pub(crate) live: Arc<LiveRun>,
    pub(crate) started_at: Timestamp,
    pub(crate) began: Instant,
    pub(crate) data: RunData,
    /// Standard output, where that is a reply.
    pub(crate) reply: Option<Arc<Mutex<Vec<u8>>>>,
    /// The guest was told to stop, so its returning is no success.
    pub(crate) saw_stop: bool,
}

impl GuestState {
    /// The run that is calling.
    pub fn request(&self) -> &RunRequest {
        &self.task.request
    }

    pub fn tenant(&self) -> &Name {
        self.task.live.host.tenant()
    }

    pub(crate) fn for_run(
        sandbox: &Sandbox,
        kind: &Kind,
        request: &Arc<RunRequest>,
        live: &Arc<LiveRun>,
        totals: Totals,
    ) -> wasmtime::Result<Store<Self>> {
        let (spec, started_at) = (&request.job.settings, live.now());
        let data = RunData::new(request.data.clone(), request.firing.overlay.clone());
        let is_command = !matches!(kind, Kind::Job(_));
        let reply = (is_command && spec.stdout == Stdout::Reply).then(Arc::default);

        let log: Arc<dyn LogSink> = live.clone();
        let mut wasi = bare_wasi(&log);
        wasi.arg(request.firing.module.as_ref().map_or("", |it| it.name.as_str())).args(&spec.args);
        for (name, value) in &spec.env {
            wasi.env(name, value);
        }
        give_secrets(&mut wasi, request, live)?;
        give_folders(&mut wasi, request)?;
        if let Some(reply) = &reply {
            wasi.stdout(Output::Reply(Arc::clone(reply)));
        }
        if is_command {
            command::give_input(&mut wasi, request, &data, started_at);
        }
        let confines = Confines {
            limits: request.limits(),
            ceilings: Some(request.tenant.settings.ceilings),
            totals: Some(totals),
            reach: Some(Reach::new(request.clone(), live.clone())),
        };
        let (request, live, began) = (request.clone(), live.clone(), Instant::now());
        let task = RunTask { request, live, started_at, began, data, reply, saw_stop: false };
        Self::store(&sandbox.engine, task, &mut wasi, log, confines)
    }
}

fn give_secrets(
    wasi: &mut WasiCtxBuilder,
    request: &RunRequest,
    live: &LiveRun,
) -> wasmtime::Result<()> {
    if request.job.settings.secrets.is_empty() {
        return Ok(());
    }
    let mut values = Vec::new();
    for name in &request.job.settings.secrets {
        let refuse =
            |why| format_err!("the secret {name} {why}; set it with `tickcell secret set {name}`");
        let secret = request.secrets.iter().find(|secret| secret.info.name == *name);
        let secret = secret.ok_or_else(|| refuse("is not set"))?;
        let value = live
            .host
            .open(secret)
            .ok_or_else(|| refuse("was stored under another key than the server has now"))?;
        wasi.env(name.as_str(), &value);
        values.push(value);
    }
    if values.iter().map(String::len).sum::<usize>() > MAX_SECRETS_SIZE.bytes() {
        bail!("a job's secrets are limited to {MAX_SECRETS_SIZE} together; give it fewer");
    }
    live.log.lock().mask = Mask::new(values.iter().map(String::as_str))?;
    Ok(())
}

/// The messages leave out where a folder is, which is the operator's business.
fn give_folders(wasi: &mut WasiCtxBuilder, request: &RunRequest) -> wasmtime::Result<()> {
    for name in &request.job.settings.mounts {
        let mount = request.tenant.settings.mounts.get(name).ok_or_else(|| {
            format_err!(
                "the tenant is no longer granted the folder {name}; remove it from the job's mounts"
            )
        })?;
        let permissions = if mount.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        wasi.preopened_dir(&mount.path, format!("/{name}"), permissions).map_err(|error| {
            format_err!(
                "the folder {name} cannot be opened: {}; tell the operator",
                error.root_cause()
            )
        })?;
    }
    Ok(())
}
