//! Outgoing `wasi:http`. The guest gets only an error's code, so the reason goes to the run's log.

use std::{fmt::Display, io, sync::Arc, time::Duration};

use futures_util::stream;
use http::{Request, Response};
use http_body_util::{BodyExt, StreamBody};
use tickcell_egress::{Budget, Failure, Incoming, Policy};
use tickcell_model::{Level, RunRequest, Size};
use tokio::time::timeout;
use wasmtime::component::{ComponentType, Lift, Linker, Resource};
use wasmtime_wasi::WasiView;
use wasmtime_wasi_http::{
    Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView,
    p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest},
};

use crate::{GuestState, LiveRun, log::LogSink};

// A guest can hold as many of each as it has resources.
pub(crate) const MAX_FIELDS_SIZE: Size = Size::kib(32);
const MAX_PATH_BYTES: usize = 16 << 10;
const MAX_AUTHORITY_BYTES: usize = 300;
const MAX_METHOD_BYTES: usize = 64;
const BODY_CHUNK_BYTES: usize = 32 << 10;
/// For an answer, and then for each part of it, unless the guest says otherwise.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(600);

type Transfer = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct Http {
    context: WasiHttpCtx,
    hooks: Hooks,
}

struct Hooks {
    log: Arc<dyn LogSink>,
    reach: Option<Reach>,
}

/// A run's way out.
pub(crate) struct Reach {
    request: Arc<RunRequest>,
    live: Arc<LiveRun>,
    /// From its first request on.
    budget: Option<Arc<Budget>>,
}

impl Http {
    pub(crate) fn new(log: Arc<dyn LogSink>, reach: Option<Reach>) -> Self {
        let mut context = WasiHttpCtx::new();
        context.set_field_size_limit(MAX_FIELDS_SIZE.bytes());
        Self { context, hooks: Hooks { log, reach } }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.hooks.reach.as_ref().and_then(|reach| reach.budget.as_deref()).map_or(0, Budget::bytes)
    }
}

impl<Task: Send> WasiHttpView for GuestState<Task> {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Http { context, hooks } = &mut self.http;
        WasiHttpCtxView { ctx: context, hooks, table: self.wasi.ctx().table }
    }
}

/// wasmtime keeps a method or an authority of any length, for each request that a guest holds.
pub(crate) fn bound_requests<Task: Send>(
    linker: &mut Linker<GuestState<Task>>,
) -> wasmtime::Result<()> {
    let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
    linker.allow_shadowing(true);
    replace_setter(linker, "method", |http, request, method| match method {
        Method::Other(name) if name.len() > MAX_METHOD_BYTES => Ok(Err(())),
        method => http.set_method(request, method),
    })?;
    replace_setter(linker, "authority", move |http, request, text| match length(&text) {
        0..=MAX_AUTHORITY_BYTES => http.set_authority(request, text),
        _ => Ok(Err(())),
    })?;
    replace_setter(linker, "path-with-query", move |http, request, text| match length(&text) {
        0..=MAX_PATH_BYTES => http.set_path_with_query(request, text),
        _ => Ok(Err(())),
    })?;
    linker.allow_shadowing(false);
    Ok(())
}

fn replace_setter<Task: Send, T: ComponentType + Lift + 'static>(
    linker: &mut Linker<GuestState<Task>>,
    field: &str,
    set: impl Fn(&mut WasiHttpCtxView, Resource<OutgoingRequest>, T) -> wasmtime::Result<Result<(), ()>>
    + Send
    + Sync
    + 'static,
) -> wasmtime::Result<()> {
    // The version must be the one that wasmtime links, or no guest with HTTP would load.
    linker.instance("wasi:http/types@0.2.12")?.func_wrap(
        &format!("[method]outgoing-request.set-{field}"),
        move |mut store, (request, value)| {
            Ok((set(&mut store.data_mut().http(), request, value)?,))
        },
    )
}

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Transfer,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Transfer), Error>> + Send> {
        let (log, options) = (self.log.clone(), options.unwrap_or_default());
        let host = request.uri().host().unwrap_or_default().to_owned();
        let sending = self.reach.as_mut().map(|reach| reach.send(request));
        let tell = move |what: &dyn Display, code: Error| {
            log.log(Level::System, &format!("a request to {host} {what}"));
            code
        };
        Box::new(async move {
            let sending = sending.ok_or_else(|| {
                tell(&"was denied: plugins have no network", Error::HttpRequestDenied)
            })?;
            let patience = options.first_byte_timeout.unwrap_or(DEFAULT_PATIENCE);
            let patience = patience.saturating_add(options.connect_timeout.unwrap_or_default());
            let (response, transfer) = match timeout(patience, sending).await {
                Ok(sent) => sent.map_err(|failure| tell(&failure, code_of(&failure)))?,
                Err(_) => {
                    return Err(tell(
                        &format!("got no answer in {patience:?}"),
                        Error::HttpResponseTimeout,
                    ));
                }
            };
            let patience = options.between_bytes_timeout.unwrap_or(DEFAULT_PATIENCE);
            Ok((response.map(|body| watched(body, patience, tell)), transfer))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BODY_CHUNK_BYTES
    }
}

impl Reach {
    pub(crate) fn new(request: Arc<RunRequest>, live: Arc<LiveRun>) -> Self {
        Self { request, live, budget: None }
    }

    fn send(
        &mut self,
        request: Request<WasiBody>,
    ) -> impl Future<Output = Result<(Response<Incoming>, Transfer), Failure>> + use<> {
        let (run, share) = (self.request.clone(), self.live.host.share().clone());
        let new_budget = || Arc::new(Budget::new(share.lookups.clone()));
        let budget = self.budget.get_or_insert_with(new_budget).clone();
        async move {
            let permit = share.connections.clone().acquire_owned().await;
            let policy = Policy {
                job: &run.job.settings.allow_http,
                tenant: &run.tenant.settings,
                within: &[],
            };
            let (response, connection) = share.egress.send(request, policy, &budget).await?;
            let transfer: Transfer = Box::new(async {
                connection.await;
                drop(permit);
                Ok(())
            });
            Ok((response, transfer))
        }
    }
}

fn watched(
    body: Incoming,
    patience: Duration,
    tell: impl Fn(&dyn Display, Error) -> Error + Send + Sync + 'static,
) -> WasiBody {
    let frames = stream::try_unfold((body, tell), move |(mut body, tell)| async move {
        match timeout(patience, body.frame()).await.map(Option::transpose) {
            Ok(Ok(frame)) => Ok(frame.map(|frame| (frame, (body, tell)))),
            Ok(Err(error)) => Err(tell(&Failure::from(error), Error::HttpResponseIncomplete)),
            Err(_) => {
                Err(tell(&format!("was silent for {patience:?}"), Error::ConnectionReadTimeout))
            }
        }
    });
    StreamBody::new(frames).boxed_unsync()
}

/// wasmtime's variants that hold a cause would write it to the server's log.
fn code_of(failure: &Failure) -> Error {
    match failure {
        Failure::Denied(_) => Error::HttpRequestDenied,
        Failure::Name(_) => Error::DestinationNotFound,
        Failure::Connect(error) if error.kind() == io::ErrorKind::TimedOut => {
            Error::ConnectionTimeout
        }
        Failure::Connect(_) => Error::ConnectionRefused,
        Failure::Tls(_) => Error::TlsProtocolError,
        Failure::Http(_) => Error::HttpProtocolError,
    }
}
