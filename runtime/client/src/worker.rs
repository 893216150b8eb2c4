//! A worker's requests, for a client that has a pool's token.

use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use tickcell_model::{
    Refusal, Value,
    worker::{Call, Join, Joined, News, Orders, Poll, Ticket},
};

use crate::{Client, Result};

impl Client {
    pub async fn join(&self, join: &Join) -> Result<Joined> {
        self.json(self.to_server(Method::POST, &["workers"]).json(join)).await
    }

    pub async fn poll(&self, session: &Joined, poll: Poll) -> Result<Orders> {
        self.json(self.to_session(Method::POST, session, &["poll"]).json(&poll)).await
    }

    pub async fn tell(&self, session: &Joined, news: &News<impl Serialize>) -> Result<()> {
        self.send(self.to_session(Method::POST, session, &["news"]).json(news)).await.map(drop)
    }

    pub async fn call(&self, session: &Joined, call: &Call) -> Result<Result<Value, Refusal>> {
        self.json(self.to_session(Method::POST, session, &["call"]).json(call)).await
    }

    pub async fn code(&self, session: &Joined, run: Ticket) -> Result<Vec<u8>> {
        let request = self.to_session(Method::GET, session, &["code", &run.to_string()]);
        Ok(self.send(request).await?.bytes().await?.into())
    }

    pub async fn leave(&self, session: &Joined) -> Result<()> {
        self.send(self.to_session(Method::DELETE, session, &[])).await.map(drop)
    }

    fn to_session(&self, method: Method, session: &Joined, rest: &[&str]) -> RequestBuilder {
        self.to_server(method, &[&["workers", &session.session], rest].concat())
    }
}
