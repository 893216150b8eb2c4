//! A guest's standard output and standard error.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tickcell_model::Level;
use tickcell_model::MAX_JSON_TEXT;
use tokio::io::AsyncWrite;
use wasmtime_wasi::{
    cli::{IsTerminal, StdoutStream},
    p2::{OutputStream, Pollable, StreamResult},
};

use crate::log::LogSink;

const MAX_WRITE_BYTES: usize = 16 << 10;

/// A stream that takes anything, where wasmtime's own would trap when it is full.
#[derive(Clone)]
pub(crate) enum Output {
    Log(Arc<dyn LogSink>, Level),
    /// Keeps one byte more than a reply may have, to show that it was too long.
    Reply(Arc<Mutex<Vec<u8>>>),
}

impl Output {
    fn take(&self, bytes: &[u8]) {
        match self {
            Self::Log(log, level) => log.write(*level, bytes),
            Self::Reply(reply) => {
                let mut reply = reply.lock();
                let room = MAX_JSON_TEXT.bytes() + 1 - reply.len();
                reply.extend(&bytes[..bytes.len().min(room)]);
            }
        }
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

#[async_trait]
impl Pollable for Output {
    /// One host call can write megabytes, and no time slice ends within a host call.
    async fn ready(&mut self) {
        tokio::task::consume_budget().await;
    }
}

impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if bytes.len() > MAX_WRITE_BYTES {
            return Err(wasmtime_wasi::p2::StreamError::trap("wrote more than check-write allows"));
        }
        self.take(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}

impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.take(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
