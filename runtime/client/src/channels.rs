use reqwest::Method;
use tickcell_model::{Name, api::ChannelDetail};

use crate::{Client, Result};

impl Client {
    pub async fn channels(&self) -> Result<Vec<ChannelDetail>> {
        self.all("channels").await
    }

    pub async fn channel(&self, name: &Name) -> Result<ChannelDetail> {
        self.json(self.request(Method::GET, &["channels", name.as_str()])).await
    }

    pub async fn test_channel(&self, name: &Name) -> Result<()> {
        self.send(self.request(Method::POST, &["channels", name.as_str(), "test"])).await.map(drop)
    }

    pub async fn delete_channel(&self, name: &Name) -> Result<()> {
        self.send(self.request(Method::DELETE, &["channels", name.as_str()])).await.map(drop)
    }
}
