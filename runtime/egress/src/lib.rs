//! The one HTTP client by which anything in tickcell reaches out. A request goes only where its
//! [`Policy`] allows: the name is resolved once, and the connection is to an address that passed.
//! It follows no redirect, uses no proxy, and shares no connection.
//!
//! An [`Egress`] sends a request, and draws on a [`Budget`].

mod address;
mod budget;
mod network;
mod policy;
mod tls;

use std::{
    error::Error,
    io,
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

pub use address::is_public;
pub use budget::Budget;
use budget::Metered;
use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri, header::HOST};
use http_body_util::{BodyExt, Collected, Limited};
pub use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
pub use network::{Lookups, Network, Stream};
pub use policy::Policy;
use rustls::{ClientConfig, pki_types::ServerName};
use tickcell_model::HttpOrigin;
pub use tls::{Trust, crypto, tls_config};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

/// For each address that is tried, and for the lookup and the handshake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ADDRESSES_TRIED: usize = 4;
/// A response's head must fit into this.
const BUFFER_BYTES: usize = 64 << 10;

pub struct Egress {
    network: Arc<dyn Network>,
    /// Reading the system's roots takes a while, and most servers never need them.
    tls: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Says which rule refused it, and what to change.
    #[error("was denied: {0}")]
    Denied(String),
    #[error("failed, because its name cannot be resolved: {0}")]
    Name(io::Error),
    #[error("failed to connect: {0}")]
    Connect(io::Error),
    #[error("failed in TLS: {0}")]
    Tls(io::Error),
    #[error("failed: {}", .0.source().unwrap_or(.0))]
    Http(#[from] hyper::Error),
}

/// Carries the rest of the request and of the response, for as long as it is polled.
pub type Connection = Pin<Box<dyn Future<Output = ()> + Send>>;

impl Default for Egress {
    fn default() -> Self {
        Self::over(Arc::new(network::System))
    }
}

impl Egress {
    pub fn over(network: Arc<dyn Network>) -> Self {
        Self { network, tls: OnceLock::new() }
    }

    /// Returns at the response's head. The caller bounds the time.
    pub async fn send<B>(
        &self,
        mut request: Request<B>,
        policy: Policy<'_>,
        budget: &Arc<Budget>,
    ) -> Result<(Response<Incoming>, Connection), Failure>
    where
        B: http_body::Body<Data = Bytes, Error: Into<Box<dyn Error + Send + Sync>>>
            + Send
            + 'static,
    {
        budget.take_request()?;
        let origin = origin_of(request.uri())?;
        if request.method() == Method::CONNECT {
            return Err(Failure::Denied("CONNECT would open a tunnel; use another method".into()));
        }
        policy.check(&origin)?;
        let stream =
            Box::new(Metered(self.connect(&origin, policy, budget).await?, budget.clone()));
        let stream = if origin.is_tls { self.secure(stream, &origin).await? } else { stream };

        let mut client = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) =
            client.max_buf_size(BUFFER_BYTES).handshake(TokioIo::new(stream)).await?;
        // An error of the connection also comes out of the response or of its body.
        let mut connection: Connection = Box::pin(async { drop(connection.await) });
        // Another name here would reach another site behind the same address.
        let authority = request.uri().authority().map(|it| HeaderValue::from_str(it.as_str()));
        if let Some(Ok(authority)) = authority {
            request.headers_mut().insert(HOST, authority);
        }
        *request.uri_mut() =
            request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
        let mut response = std::pin::pin!(sender.send_request(request));
        tokio::select! {
            response = &mut response => Ok((response?, connection)),
            () = &mut connection => Ok((response.await?, Box::pin(async {}))),
        }
    }

    /// Sends a whole request, and reads the answer. Its body is `None` if it is longer than
    /// `max_bytes`, or breaks off. The caller bounds the time.
    pub async fn fetch(
        &self,
        request: Request<String>,
        policy: Policy<'_>,
        max_bytes: usize,
    ) -> Result<(StatusCode, Option<Bytes>), Failure> {
        let (response, connection) = self.send(request, policy, &Arc::default()).await?;
        let (status, body) = (response.status(), Limited::new(response.into_body(), max_bytes));
        let connection = async {
            connection.await;
            std::future::pending().await
        };
        tokio::select! {
            body = body.collect() => Ok((status, body.ok().map(Collected::to_bytes))),
            never = connection => never,
        }
    }

    /// Whether a request to there would be let through at present.
    pub async fn check(&self, uri: &Uri, policy: Policy<'_>) -> Result<(), Failure> {
        let origin = origin_of(uri)?;
        policy.check(&origin)?;
        self.resolve(&origin, policy, &Budget::default()).await.map(drop)
    }

    async fn resolve(
        &self,
        origin: &HttpOrigin,
        policy: Policy<'_>,
        budget: &Budget,
    ) -> Result<Vec<SocketAddr>, Failure> {
        let lookup = budget.lookups.resolve(self.network.clone(), origin.host.clone(), origin.port);
        policy.sift(in_time(lookup).await.map_err(Failure::Name)?)
    }

    async fn connect(
        &self,
        origin: &HttpOrigin,
        policy: Policy<'_>,
        budget: &Budget,
    ) -> Result<Box<dyn Stream>, Failure> {
        let mut error = io::ErrorKind::NotFound.into();
        for address in
            self.resolve(origin, policy, budget).await?.into_iter().take(MAX_ADDRESSES_TRIED)
        {
            match in_time(self.network.connect(address)).await {
                Ok(stream) => return Ok(stream),
                Err(latest) => error = latest,
            }
        }
        Err(Failure::Connect(error))
    }

    async fn secure(
        &self,
        stream: Box<dyn Stream>,
        origin: &HttpOrigin,
    ) -> Result<Box<dyn Stream>, Failure> {
        let handshake = async {
            let config = self.tls.get_or_init(tls_config).clone().map_err(io::Error::other)?;
            let name = ServerName::try_from(origin.host.clone()).map_err(io::Error::other)?;
            TlsConnector::from(config).connect(name, stream).await
        };
        Ok(Box::new(in_time(handshake).await.map_err(Failure::Tls)?))
    }
}

pub fn origin_of(uri: &Uri) -> Result<HttpOrigin, Failure> {
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    let origin = format!("{}://{authority}", uri.scheme_str().unwrap_or_default()).parse();
    origin
        .map_err(|_| Failure::Denied("its URL needs a plain host, with no user or password".into()))
}

async fn in_time<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(CONNECT_TIMEOUT, step).await?
}
