//! The part of a guest's state that is particular to a run.

use std::sync::Arc;

use parking_lot::Mutex;
use tickcell_model::{Name, RunData, RunRequest, Stdout, Timestamp};
use wasmtime::{Engine, Store};

use crate::{
    GuestState, LiveRun, command, guest::Kind, log::LogSink, state::bare_wasi, stdio::Output,
};

pub struct RunTask {
    pub(crate) request: RunRequest,
    pub(crate) live: Arc<LiveRun>,
    pub(crate) started_at: Timestamp,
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
        engine: &Engine,
        kind: &Kind,
        request: &RunRequest,
        live: &Arc<LiveRun>,
    ) -> wasmtime::Result<Store<Self>> {
        let (spec, started_at) = (&request.job.spec, live.now());
        let data = RunData::new(request.data.clone(), request.firing.overlay.clone());
        let is_command = !matches!(kind, Kind::Job(_));
        let reply = (is_command && spec.stdout == Stdout::Reply).then(Arc::default);

        let log: Arc<dyn LogSink> = live.clone();
        let mut wasi = bare_wasi(&log);
        wasi.arg(request.firing.module.name.as_str()).args(&spec.args);
        for (name, value) in &spec.env {
            wasi.env(name, value);
        }
        if let Some(reply) = &reply {
            wasi.stdout(Output::Reply(Arc::clone(reply)));
        }
        if is_command {
            command::give_input(&mut wasi, request, &data, started_at);
        }
        let (request, live) = (request.clone(), live.clone());
        let task = RunTask { request, live, started_at, data, reply, saw_stop: false };
        Self::store(engine, task, wasi, log, spec.limits)
    }
}
