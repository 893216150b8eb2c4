use bytes::Bytes;
use reqwest::Method;
use tickcell_model::{
    CodeHash,
    api::{Applied, Apply, Uploaded},
};

use crate::{Client, Result};

impl Client {
    pub async fn upload(&self, code: Bytes) -> Result<CodeHash> {
        let request =
            self.request(Method::POST, &["code"]).header("content-type", "application/wasm");
        self.json(request.body(code)).await.map(|Uploaded { hash }| hash)
    }

    pub async fn apply(&self, apply: &Apply) -> Result<Applied> {
        self.json(self.request(Method::POST, &["apply"]).json(apply)).await
    }
}
