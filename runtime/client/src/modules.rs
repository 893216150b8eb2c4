use std::convert::Infallible;

use bytes::Bytes;
use futures_util::stream;
use reqwest::{Body, Method, RequestBuilder, header};
use tickcell_model::{
    Name,
    api::{ModuleDetail, ModuleSummary, WhichVersion},
};

use crate::{Client, Result};

const PART_BYTES: usize = 64 << 10;

impl Client {
    pub async fn modules(&self) -> Result<Vec<ModuleSummary>> {
        self.all("modules").await
    }

    pub async fn module(&self, name: &Name) -> Result<ModuleDetail> {
        self.json(self.request(Method::GET, &["modules", name.as_str()])).await
    }

    /// `sent` is told the size of each part that goes out.
    pub async fn add_module(
        &self,
        name: &Name,
        code: Bytes,
        sent: impl Fn(usize) + Send + 'static,
    ) -> Result<ModuleSummary> {
        self.json(with_code(self.request(Method::PUT, &["modules", name.as_str()]), code, sent))
            .await
    }

    pub async fn roll_back(&self, name: &Name, version: Option<u32>) -> Result<ModuleDetail> {
        let request = self.request(Method::POST, &["modules", name.as_str(), "rollback"]);
        self.json(request.json(&WhichVersion { version })).await
    }

    pub async fn delete_module(&self, name: &Name, version: Option<u32>) -> Result<()> {
        let request = self.request(Method::DELETE, &["modules", name.as_str()]);
        self.send(request.query(&WhichVersion { version })).await.map(drop)
    }
}

pub(crate) fn with_code(
    request: RequestBuilder,
    code: Bytes,
    sent: impl Fn(usize) + Send + 'static,
) -> RequestBuilder {
    let length = code.len();
    let parts = (0..length).step_by(PART_BYTES).map(move |start| {
        let part = code.slice(start..length.min(start + PART_BYTES));
        sent(part.len());
        Ok::<_, Infallible>(part)
    });
    let request = request
        .header(header::CONTENT_TYPE, "application/wasm")
        .header(header::CONTENT_LENGTH, length);
    request.body(Body::wrap_stream(stream::iter(parts)))
}
