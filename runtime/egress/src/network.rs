use std::{io, net::SocketAddr, sync::Arc};

use async_trait::async_trait;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::Semaphore,
};

/// The system's resolver takes a thread, of the few hundred that also read the store.
const MAX_LOOKUPS: usize = 8;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// What lies beneath the policy. A test puts its own here, and dials nothing.
#[async_trait]
pub trait Network: Send + Sync {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>>;

    async fn connect(&self, address: SocketAddr) -> io::Result<Box<dyn Stream>>;
}

/// Turns at the resolver, which is slow when a name's server wants it to be.
#[derive(Clone)]
pub struct Lookups(Arc<Semaphore>);

impl Default for Lookups {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_LOOKUPS)))
    }
}

impl Lookups {
    /// A lookup cannot be cancelled, so it keeps its turn though the caller gives up.
    pub(crate) async fn resolve(
        &self,
        network: Arc<dyn Network>,
        host: String,
        port: u16,
    ) -> io::Result<Vec<SocketAddr>> {
        let turn = self.0.clone().acquire_owned().await;
        let lookup = async move {
            let _turn = turn;
            network.resolve(&host, port).await
        };
        tokio::spawn(lookup).await?
    }
}

pub(crate) struct System;

#[async_trait]
impl Network for System {
    async fn resolve(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        Ok(tokio::net::lookup_host((host, port)).await?.collect())
    }

    async fn connect(&self, address: SocketAddr) -> io::Result<Box<dyn Stream>> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Box::new(stream))
    }
}
