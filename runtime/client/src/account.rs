use reqwest::Method;
use tickcell_model::{
    AuditEntry, Name, SecretInfo, TokenInfo, Usage,
    api::{CreatedToken, Identity, NewToken, SecretValue, UsageQuery},
};

use crate::{Client, Result};

impl Client {
    pub async fn whoami(&self) -> Result<Identity> {
        self.json(self.to_server(Method::GET, &["whoami"])).await
    }

    pub async fn usage(&self, query: UsageQuery) -> Result<Vec<Usage>> {
        self.up_to(|| self.request(Method::GET, &["usage"]).query(&query), usize::MAX).await
    }

    /// Newest first.
    pub async fn audit(&self, limit: usize) -> Result<Vec<AuditEntry>> {
        self.up_to(|| self.request(Method::GET, &["audit"]), limit).await
    }

    pub async fn tokens(&self) -> Result<Vec<TokenInfo>> {
        self.all("tokens").await
    }

    pub async fn create_token(&self, new: &NewToken) -> Result<CreatedToken> {
        self.json(self.request(Method::POST, &["tokens"]).json(new)).await
    }

    pub async fn revoke_token(&self, id: &Name) -> Result<()> {
        self.send(self.request(Method::DELETE, &["tokens", id.as_str()])).await.map(drop)
    }

    pub async fn secrets(&self) -> Result<Vec<SecretInfo>> {
        self.all("secrets").await
    }

    pub async fn set_secret(&self, name: &Name, value: String) -> Result<SecretInfo> {
        self.json(
            self.request(Method::PUT, &["secrets", name.as_str()]).json(&SecretValue { value }),
        )
        .await
    }

    pub async fn delete_secret(&self, name: &Name) -> Result<()> {
        self.send(self.request(Method::DELETE, &["secrets", name.as_str()])).await.map(drop)
    }
}
