//! How much one run may send and receive.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    task::{Context, Poll, ready},
};

use tickcell_model::Size;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::{Failure, Lookups, Stream};

const MAX_REQUESTS: u64 = 10_000;
const MAX_BYTES: Size = Size::mib(1024);

#[derive(Default)]
pub struct Budget {
    requests: AtomicU64,
    bytes: AtomicU64,
    pub(crate) lookups: Lookups,
}

impl Budget {
    /// `lookups` is shared by all of a tenant's budgets.
    pub fn new(lookups: Lookups) -> Self {
        Self { requests: AtomicU64::new(0), bytes: AtomicU64::new(0), lookups }
    }

    /// On the wire, in both directions.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    pub(crate) fn take_request(&self) -> Result<(), Failure> {
        if self.requests.fetch_add(1, Ordering::Relaxed) >= MAX_REQUESTS {
            let why =
                format!("a run is limited to {MAX_REQUESTS} requests; spread them over more runs");
            return Err(Failure::Denied(why));
        }
        self.take_bytes(0).map_err(|error| Failure::Denied(error.to_string()))
    }

    fn take_bytes(&self, count: usize) -> io::Result<()> {
        if self.bytes.fetch_add(count as u64, Ordering::Relaxed) > MAX_BYTES.0 {
            let why =
                format!("a run is limited to {MAX_BYTES} of traffic; spread it over more runs");
            return Err(io::Error::other(why));
        }
        Ok(())
    }
}

/// A connection that draws on a budget.
pub(crate) struct Metered(pub(crate) Box<dyn Stream>, pub(crate) Arc<Budget>);

impl AsyncRead for Metered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.0).poll_read(context, buffer))?;
        Poll::Ready(self.1.take_bytes(buffer.filled().len() - before))
    }
}

impl AsyncWrite for Metered {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(Pin::new(&mut self.0).poll_write(context, bytes))?;
        Poll::Ready(self.1.take_bytes(count).map(|()| count))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::*;

    #[tokio::test]
    async fn past_its_bytes_a_run_can_neither_go_on_nor_begin_a_request() {
        let (budget, (near, _far)) = (Arc::new(Budget::default()), tokio::io::duplex(64));
        budget.take_bytes(MAX_BYTES.bytes()).unwrap();
        let mut stream = Metered(Box::new(near), budget.clone());
        stream.write_all(b"last").await.unwrap();
        let error = stream.write_all(b"more").await.unwrap_err();
        assert!(error.to_string().contains("1GiB of traffic") && budget.take_request().is_err());
    }
}
