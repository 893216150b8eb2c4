use reqwest::Method;
use tickcell_model::{
    Name,
    api::{CreatedPool, NewPool, PoolDetail},
};

use crate::{Client, Result};

impl Client {
    pub async fn pools(&self) -> Result<Vec<PoolDetail>> {
        self.all("pools").await
    }

    pub async fn pool(&self, name: &Name) -> Result<PoolDetail> {
        self.json(self.request(Method::GET, &["pools", name.as_str()])).await
    }

    pub async fn create_pool(&self, pool: &NewPool) -> Result<CreatedPool> {
        self.json(self.request(Method::POST, &["pools"]).json(pool)).await
    }

    pub async fn delete_pool(&self, name: &Name) -> Result<()> {
        self.send(self.request(Method::DELETE, &["pools", name.as_str()])).await.map(drop)
    }
}
