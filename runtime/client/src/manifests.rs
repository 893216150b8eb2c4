use bytes::Bytes;
use reqwest::Method;
use tickcell_model::{
    CodeHash, Manifest,
    api::{Applied, Apply, UploadQuery, Uploaded},
};

use crate::{Client, Result, modules::with_code};

impl Client {
    /// For a manifest that is about to name it. `sent` is told the size of each part that goes out.
    pub async fn upload(
        &self,
        code: Bytes,
        query: UploadQuery,
        sent: impl Fn(usize) + Send + 'static,
    ) -> Result<CodeHash> {
        let request = with_code(self.request(Method::POST, &["code"]).query(&query), code, sent);
        self.json(request).await.map(|Uploaded { hash }| hash)
    }

    pub async fn export(&self) -> Result<Manifest> {
        self.json(self.request(Method::GET, &["export"])).await
    }

    pub async fn apply(&self, apply: &Apply) -> Result<Applied> {
        self.json(self.request(Method::POST, &["apply"]).json(apply)).await
    }
}
