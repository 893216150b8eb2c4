//! A typed client for tickcell's HTTP API. A [`Client`] speaks for one tenant, and a refusal comes
//! back as the same [`Refusal`] that the library would have given.

mod account;
mod calendars;
mod channels;
mod events;
mod jobs;
mod manifests;
mod modules;
mod pools;
mod runs;
mod scheduler;
mod tenant;
mod tenants;
mod triggers;
mod worker;

use std::time::Duration;

pub use events::Events;
pub use reqwest::Url;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use rustls::{ClientConfig, RootCertStore};
pub use scheduler::Download;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tickcell_model::{
    Key, Name, Refusal,
    api::{MAX_PAGE_SIZE, NodeId, Page, ProblemDocument},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Less than the server's, so that no request goes into a connection that it is just closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// A request that comes too soon is sent again this often, a second apart.
const MAX_RESENDS: usize = 10;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: String,
    tenant: Name,
    /// For a worker's requests.
    node: Option<NodeId>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{url} answered {status}: {detail}")]
    Http { url: Url, status: StatusCode, detail: String },
    #[error("the server's address must begin with http:// or https://, and {0} does not")]
    Address(Url),
    #[error("TLS cannot be set up")]
    Tls(#[from] rustls::Error),
    #[error("the request to the server failed")]
    Transport(#[from] reqwest::Error),
    #[error("the server's answer cannot be read")]
    Answer(#[from] serde_json::Error),
}

pub type Result<T, E = ClientError> = std::result::Result<T, E>;

impl Client {
    pub fn new(server: Url, token: &str, tenant: Name) -> Result<Self> {
        let tls = match server.scheme() {
            "https" => ClientConfig::clone(&*tickcell_egress::tls_config()?),
            // Reading the system's roots would take longer than the request.
            "http" => ClientConfig::builder_with_provider(tickcell_egress::crypto())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(RootCertStore::empty())
                .with_no_client_auth(),
            _ => return Err(ClientError::Address(server)),
        };
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            // A proxy from the environment might be handed the token in the clear.
            .no_proxy()
            // A redirect would take a secret's value along, or turn a POST into a GET.
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build()?;
        Ok(Self { http, server, token: token.trim().into(), tenant, node: None })
    }

    pub fn tenant(&self) -> &Name {
        &self.tenant
    }

    /// The same server and token, for another tenant.
    pub fn for_tenant(self, tenant: Name) -> Self {
        Self { tenant, ..self }
    }

    /// To a path under the tenant's.
    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.to_server(method, &[&["tenants", self.tenant.as_str()], path].concat())
    }

    /// To one of the `jobs` or `triggers`.
    fn to_key(&self, method: Method, noun: &str, key: &Key, rest: &[&str]) -> RequestBuilder {
        self.request(method, &[&[noun, key.group(), key.name()], rest].concat())
    }

    fn to_server(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(["api", "v1"]).extend(path);
        }
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// Follows the pages of a list until it has `limit` items, or there are no more.
    async fn up_to<T: DeserializeOwned>(
        &self,
        list: impl Fn() -> RequestBuilder,
        limit: usize,
    ) -> Result<Vec<T>> {
        let (mut items, mut cursor) = (Vec::new(), None::<Value>);
        while items.len() < limit {
            let request = list().query(&[("limit", MAX_PAGE_SIZE.min(limit - items.len()))]);
            let page: Page<T, Value> =
                self.json(request.query(cursor.map(|it| ("cursor", it)).as_slice())).await?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        Ok(items)
    }

    /// All of one of the tenant's lists.
    async fn all<T: DeserializeOwned>(&self, noun: &str) -> Result<Vec<T>> {
        self.up_to(|| self.request(Method::GET, &[noun]), usize::MAX).await
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        Ok(self.send(request).await?.json().await?)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let (mut spare, mut response) = (request.try_clone(), request.send().await?);
        for _ in 0..MAX_RESENDS {
            let Some(again) = spare.filter(|_| response.status() == StatusCode::TOO_MANY_REQUESTS)
            else {
                break;
            };
            tokio::time::sleep(Duration::from_secs(1)).await;
            (spare, response) = (again.try_clone(), again.send().await?);
        }
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let other = |detail| ClientError::Http { url: self.server.clone(), status, detail };
        let Ok(ProblemDocument { detail, errors, .. }) = response.json().await else {
            return Err(other("it does not seem to be a tickcell server".into()));
        };
        Err(match status {
            StatusCode::NOT_FOUND => Refusal::NotFound(detail).into(),
            StatusCode::FORBIDDEN => Refusal::Denied(detail).into(),
            StatusCode::CONFLICT => Refusal::Conflict(detail).into(),
            StatusCode::UNPROCESSABLE_ENTITY => Refusal::Invalid(errors).into(),
            StatusCode::SERVICE_UNAVAILABLE => Refusal::Unavailable(detail).into(),
            _ => other(detail),
        })
    }
}
