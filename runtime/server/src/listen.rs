//! Accepting connections, and keeping slow or numerous ones from using the server up.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr, SocketAddr},
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_io_timeout::TimeoutWriter;

use crate::{Server, Tls};

/// Further ones wait in the kernel's queue.
const MAX_CONNECTIONS: usize = 4096;
/// Loopback has no such limit, as a proxy's connections all come from there.
const MAX_PER_ADDRESS: usize = 512;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// After an error such as running out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How long the rest of a body that was refused is still read. Closing with it unread would reset
/// the connection, and the client would never see why.
const LINGER: Duration = Duration::from_secs(2);

/// In each request that came so.
#[derive(Clone, Copy)]
pub(crate) struct OverTls;

impl Server {
    /// Serves until `closing` changes or is dropped, and then until the open requests are answered.
    pub async fn serve(
        self,
        listener: TcpListener,
        tls: Option<Tls>,
        mut closing: watch::Receiver<()>,
    ) {
        let (mut connections, mut visitors) = (JoinSet::new(), Visitors::default());
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => accepted,
                Some(_) = connections.join_next() => continue,
                _ = closing.changed() => break,
            };
            let Ok((stream, peer)) = accepted else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let visit = visitors.admit(peer.ip());
            if visit.is_none() && !self.is_a_node(peer.ip()) {
                continue;
            }
            let connection = self.clone().connect(stream, tls.clone(), closing.clone());
            connections.spawn(async move {
                connection.await;
                drop(visit);
            });
        }
        drop(listener);
        while connections.join_next().await.is_some() {}
    }

    /// Another node's connections are those of many clients.
    fn is_a_node(&self, address: IpAddr) -> bool {
        self.app.scheduler.peers().iter().any(|peer| {
            let at = peer.url.split_once("://").and_then(|(_, it)| it.parse::<SocketAddr>().ok());
            at.is_some_and(|at| at.ip() == address.to_canonical())
        })
    }

    async fn connect(self, stream: TcpStream, tls: Option<Tls>, closing: watch::Receiver<()>) {
        stream.set_nodelay(true).ok();
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.app.patience));
        let stream = pin!(stream);
        match tls {
            None => self.converse(stream, None, closing).await,
            Some(Tls { acceptor, .. }) => {
                if let Ok(Ok(stream)) = timeout(self.app.patience, acceptor.accept(stream)).await {
                    self.converse(stream, Some(OverTls), closing).await;
                }
            }
        }
    }

    async fn converse(
        self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        tls: Option<OverTls>,
        mut closing: watch::Receiver<()>,
    ) {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new())
            .header_read_timeout(self.app.patience)
            .max_buf_size(MAX_HEAD_BYTES);
        let router = TowerToHyperService::new(self.router);
        let service = service_fn(move |mut request| {
            tls.map(|tls| request.extensions_mut().insert(tls));
            router.call(request)
        });
        let mut connection = Box::pin(http.serve_connection(TokioIo::new(&mut stream), service));
        let ended_well = tokio::select! {
            ended = &mut connection => ended.is_ok(),
            _ = closing.changed() => {
                connection.as_mut().graceful_shutdown();
                connection.as_mut().await.ok();
                false
            }
        };
        drop(connection);
        if ended_well {
            timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await.ok();
        }
    }
}

/// Each connection holds a reference to its address's entry.
#[derive(Default)]
struct Visitors(HashMap<IpAddr, Weak<()>>);

impl Visitors {
    fn admit(&mut self, address: IpAddr) -> Option<Arc<()>> {
        let address = match address.to_canonical() {
            local if local.is_loopback() => return Some(Arc::default()),
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        if self.0.len() > 2 * MAX_CONNECTIONS {
            self.0.retain(|_, visits| visits.strong_count() > 0);
        }
        let visits = self.0.entry(address).or_default();
        let visit = visits.upgrade().unwrap_or_default();
        *visits = Arc::downgrade(&visit);
        (visits.strong_count() <= MAX_PER_ADDRESS).then_some(visit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_subscriber_has_only_so_many_connections_at_once() {
        let mut visitors = Visitors::default();
        let mut admit = |address: &str| visitors.admit(address.parse().unwrap());
        let mut open: Vec<_> =
            (0..MAX_PER_ADDRESS).map(|n| admit(&format!("2001:db8::{n:x}")).unwrap()).collect();
        assert!(admit("2001:db8::ffff").is_none() && admit("2001:db8:0:1::1").is_some());
        open.pop();
        assert!(admit("2001:db8::ffff").is_some());
    }
}
