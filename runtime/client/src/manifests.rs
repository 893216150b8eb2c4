use bytes::Bytes;
use reqwest::Method;
use tickcell_model::{
    CodeHash, Manifest,
    api::{Applied, Apply, UploadQuery, Uploaded},
};

use crate::{Client, Result};

impl Client {
    pub async fn upload(&self, code: Bytes, query: UploadQuery) -> Result<CodeHash> {
        let request =
            self.request(Method::POST, &["code"]).header("content-type", "application/wasm");
        self.json(request.query(&query).body(code)).await.map(|Uploaded { hash }| hash)
    }

    pub async fn export(&self) -> Result<Manifest> {
        self.json(self.request(Method::GET, &["export"])).await
    }

    pub async fn apply(&self, apply: &Apply) -> Result<Applied> {
        self.json(self.request(Method::POST, &["apply"]).json(apply)).await
    }
}
