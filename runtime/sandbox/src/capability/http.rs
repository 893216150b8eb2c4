//! `wasi:http`. A job has no network, so every request is denied.

use std::sync::Arc;

use tickcell_model::Level;
use wasmtime_wasi::WasiView;
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
};

use crate::{log::LogSink, state::GuestState};

/// For one set of headers, of which a guest can hold as many as it has resources.
const MAX_FIELDS_BYTES: usize = 32 << 10;

type Transfer = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct Http {
    context: WasiHttpCtx,
    policy: Policy,
}

struct Policy(Arc<dyn LogSink>);

impl Http {
    pub(crate) fn new(log: Arc<dyn LogSink>) -> Self {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(MAX_FIELDS_BYTES);
        Self { context, policy: Policy(log) }
    }
}

impl<Task: Send> WasiHttpView for GuestState<Task> {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, policy } = &mut self.http;
        WasiHttpCtxView { ctx: context, hooks: policy, table: self.wasi.ctx().table }
    }
}

impl WasiHttpHooks for Policy {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Transfer,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Transfer), Error>> + Send> {
        let host = request.uri().host().unwrap_or_default();
        self.0.log(Level::System, &format!("a request to {host} was denied: jobs have no network"));
        Box::new(async { Err(Error::HttpRequestDenied) })
    }
}
