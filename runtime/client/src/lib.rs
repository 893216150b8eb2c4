//! A typed client for tickcell's HTTP API. A [`Client`] speaks for one tenant, and a refusal comes
//! back as the same [`Refusal`] that the library would have given.

mod calendars;
mod events;
mod jobs;
mod manifests;
mod runs;
mod scheduler;
mod tenant;
mod triggers;

use std::time::Duration;

pub use events::Events;
pub use reqwest::Url;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use tickcell_model::{
    Key, Name, Refusal,
    api::{KeyQuery, MAX_PAGE_SIZE, Page, ProblemDocument},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: String,
    tenant: Name,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{url} answered {status}: {detail}")]
    Http { url: Url, status: StatusCode, detail: String },
    #[error("the server's address must begin with http://, and {0} does not")]
    Address(Url),
    #[error("the request to the server failed")]
    Transport(#[from] reqwest::Error),
    #[error("the server's answer cannot be read")]
    Answer(#[from] serde_json::Error),
}

pub type Result<T, E = ClientError> = std::result::Result<T, E>;

impl Client {
    pub fn new(server: Url, token: &str, tenant: Name) -> Result<Self> {
        if server.scheme() != "http" {
            return Err(ClientError::Address(server));
        }
        // A proxy from the environment would be handed the token in the clear.
        let http =
            reqwest::Client::builder().no_proxy().connect_timeout(CONNECT_TIMEOUT).build()?;
        Ok(Self { http, server, token: token.trim().into(), tenant })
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
        path: &[&str],
        mut query: KeyQuery,
        limit: usize,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while items.len() < limit {
            query.limit = Some(MAX_PAGE_SIZE.min(limit - items.len()));
            let page: Page<T, Key> =
                self.json(self.request(Method::GET, path).query(&query)).await?;
            items.extend(page.items);
            let Some(cursor) = page.next else { break };
            query.cursor = Some(cursor);
        }
        Ok(items)
    }

    async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        Ok(self.send(request).await?.json().await?)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await?;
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
            StatusCode::CONFLICT => Refusal::Conflict(detail).into(),
            StatusCode::UNPROCESSABLE_ENTITY => Refusal::Invalid(errors).into(),
            StatusCode::SERVICE_UNAVAILABLE => Refusal::Unavailable(detail).into(),
            _ => other(detail),
        })
    }
}
