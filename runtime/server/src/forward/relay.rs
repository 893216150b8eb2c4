//! Passing a request to another node, and its answer back, both as streams.

use std::{collections::HashMap, error::Error, io, sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::{HeaderMap, HeaderName, header, request::Parts},
    response::Response,
};
use futures_util::{StreamExt, stream};
use hyper_rustls::HttpsConnector;
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use parking_lot::Mutex;
use tickcell_host::{Peer, egress::Trust};
use tickcell_model::{CodeHash, root_cause};
use tokio::time::sleep;

use crate::{App, guard::bearer_token};

/// It is sealed, or a stranger could tell from the answer that a tenant is on another node.
const HOPS_HEADER: &str = "Tickcell-Hops";
/// A tenant may move while a request is on its way, but not again and again.
const MAX_HOPS: u8 = 3;
const CONNECT_PATIENCE: Duration = Duration::from_secs(1);
/// Less than a node's own, so that no request goes into a connection that it is just closing.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// A node that has left in good order still finishes its answers.
const LAST_ANSWERS: Duration = Duration::from_secs(1);
const OF_ONE_CONNECTION: [HeaderName; 5] =
    [header::CONNECTION, header::EXPECT, header::TE, header::TRANSFER_ENCODING, header::UPGRADE];

type PeerClient = Client<HttpsConnector<HttpConnector>, Body>;

/// Its clients go by a node's certificate, and by whether its URL asks for TLS.
#[derive(Default)]
pub(crate) struct Relay(Mutex<HashMap<(Option<CodeHash>, bool), PeerClient>>);

pub(super) enum Failure {
    NotSent(String),
    Unanswered(String),
    /// Trying again would not help.
    Astray(String),
}

/// A request's body, which is still there after a connection that has failed.
pub(super) struct Unsent(Arc<Mutex<Body>>);

impl Unsent {
    pub(super) fn new(body: Body) -> Self {
        Self(Arc::new(Mutex::new(body)))
    }

    pub(super) fn take(&self) -> Body {
        std::mem::take(&mut self.0.lock())
    }

    /// It is taken once it is first read.
    fn lend(&self) -> Body {
        if self.0.lock().is_end_stream() {
            return Body::empty();
        }
        let own = Self(self.0.clone());
        Body::from_stream(stream::once(async move { own.take().into_data_stream() }).flatten())
    }
}

impl Relay {
    pub(super) async fn send(
        &self,
        app: &App,
        peer: &Peer,
        parts: &Parts,
        body: &Unsent,
    ) -> Result<Response, Failure> {
        let (name, scheduler, id) = (&peer.name, app.scheduler.clone(), peer.id);
        let astray = |why: Box<dyn Error>| {
            Failure::Astray(format!(
                "the node {name} cannot be reached, as {why}; see its --advertise"
            ))
        };
        let request = passed_on(app, peer, parts, body.lend()).map_err(astray)?;
        let answer = self.client(peer).map_err(astray)?.request(request);
        // One that is frozen would never answer.
        let mut gone = Box::pin(async move {
            scheduler.peer_gone(id).await;
            sleep(LAST_ANSWERS).await;
        });
        let answer = tokio::select! {
            answer = answer => answer,
            () = &mut gone => return Err(Failure::Unanswered(format!("the node {name} has died"))),
        };
        let (mut head, body) = answer.map(Response::into_parts).map_err(|error| {
            let cause = root_cause(&error);
            match error.is_connect() {
                true => Failure::NotSent(format!("the node {name} cannot be reached ({cause})")),
                false => Failure::Unanswered(format!("the node {name} has not answered ({cause})")),
            }
        })?;

        strip(&mut head.headers);
        let parts = Body::new(body).into_data_stream();
        let parts = stream::try_unfold((parts, gone), async |(mut parts, mut gone)| {
            let part = tokio::select! {
                part = parts.next() => part.transpose().map_err(io::Error::other)?,
                () = &mut gone => return Err(io::Error::other("the node has died")),
            };
            Ok(part.map(|part| (part, (parts, gone))))
        });
        Ok(Response::from_parts(head, Body::from_stream(parts)))
    }

    fn client(&self, peer: &Peer) -> Result<PeerClient, Box<dyn Error>> {
        let (mut clients, is_tls) = (self.0.lock(), peer.url.starts_with("https:"));
        if let Some(client) = clients.get(&(peer.certificate, is_tls)) {
            return Ok(client.clone());
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_PATIENCE));
        let tls = match peer.certificate {
            Some(certificate) => Trust::Pinned(certificate),
            // It is behind a proxy that has one.
            None if is_tls => Trust::System,
            None => Trust::Roots { roots: Vec::new(), checks_name: true },
        };
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build(HttpsConnector::from((tcp, tls.client()?.with_no_client_auth())));
        Ok(clients.entry((peer.certificate, is_tls)).or_insert(client).clone())
    }
}

/// It keeps its `Host`, by which the console tells its own forms.
fn passed_on(app: &App, peer: &Peer, parts: &Parts, body: Body) -> Result<Request, Box<dyn Error>> {
    let purpose = HOPS_HEADER.parse()?;
    let hops = parts.headers.get(HOPS_HEADER).and_then(|sealed| {
        app.scheduler.unseal(&purpose, &hex::decode(sealed).ok()?)?.parse().ok()
    });
    let hops: u8 = hops.unwrap_or(0);
    if peer.url.is_empty() {
        return Err("it has no API".into());
    } else if hops >= MAX_HOPS {
        return Err(format!("{} leads to another node", peer.url).into());
    }
    let mut headers = parts.headers.clone();
    strip(&mut headers);
    let sealed = app.scheduler.seal(&purpose, &(hops + 1).to_string())?;
    headers.insert(HOPS_HEADER, hex::encode(sealed).parse()?);
    // Of the operator's tokens, all nodes have only the first in common.
    if let [common, ..] = &*app.operator_tokens
        && bearer_token(&parts.headers).is_ok_and(|token| app.is_operators(token))
    {
        headers.insert(header::AUTHORIZATION, format!("Bearer {}", common.expose()).parse()?);
    }
    let path = parts.uri.path_and_query().map_or("/", |path| path.as_str());
    let request = Request::builder().method(&parts.method).uri(format!("{}{path}", peer.url));
    let mut request = request.body(body)?;
    *request.headers_mut() = headers;
    Ok(request)
}

fn strip(headers: &mut HeaderMap) {
    OF_ONE_CONNECTION.iter().for_each(|name| drop(headers.remove(name)));
}
