//! A worker's requests, for a client that has a pool's token.

use reqwest::{Method, RequestBuilder};
use serde::Serialize;
use tickcell_model::{
    Refusal, Value,
    api::NodeId,
    worker::{Call, Join, Joined, NODE_HEADER, News, Orders, Poll, Ticket},
};

use crate::{Client, Result};

impl Client {
    /// With which of a cluster's nodes a worker needs a session. With none, it needs just one.
    pub async fn nodes_for(&self, join: &Join) -> Result<Vec<NodeId>> {
        self.json(self.to_workers(Method::POST, &["nodes"]).json(join)).await
    }

    /// The same, with its sessions on that node.
    pub fn via(self, node: Option<NodeId>) -> Self {
        Self { node, ..self }
    }

    pub async fn join(&self, join: &Join) -> Result<Joined> {
        self.json(self.to_workers(Method::POST, &[]).json(join)).await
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
        self.to_workers(method, &[&[&*session.session], rest].concat())
    }

    fn to_workers(&self, method: Method, rest: &[&str]) -> RequestBuilder {
        let request = self.to_server(method, &[&["workers"], rest].concat());
        self.node.into_iter().fold(request, |request, node| request.header(NODE_HEADER, node.0))
    }
}
