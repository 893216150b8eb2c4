use reqwest::Method;
use serde_json::{Map, Value};
use tickcell_model::{
    TenantDef,
    api::{NewTenant, TenantDetail},
};

use crate::{Client, Result};

impl Client {
    pub async fn tenants(&self) -> Result<Vec<TenantDef>> {
        self.up_to(|| self.to_server(Method::GET, &["tenants"]), usize::MAX).await
    }

    pub async fn create_tenant(&self, new: &NewTenant) -> Result<TenantDetail> {
        self.json(self.to_server(Method::POST, &["tenants"]).json(new)).await
    }

    pub async fn tenant_detail(&self) -> Result<TenantDetail> {
        self.json(self.request(Method::GET, &[])).await
    }

    /// A JSON merge patch of its settings, in which `null` restores a default.
    pub async fn set_tenant(&self, patch: &Map<String, Value>) -> Result<TenantDetail> {
        self.json(self.request(Method::PATCH, &[]).json(patch)).await
    }

    pub async fn set_suspended(&self, suspended: bool) -> Result<()> {
        self.send(self.request(Method::POST, &[if suspended { "suspend" } else { "resume" }]))
            .await
            .map(drop)
    }

    pub async fn delete_tenant(&self) -> Result<()> {
        self.send(self.request(Method::DELETE, &[])).await.map(drop)
    }
}
