use std::io::{self, BufWriter, Write};

use axum::{
    body::{Body, Bytes},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde_json::json;
use tokio::sync::mpsc;

use crate::{
    extract::Whole,
    guard::OPERATOR,
    openapi::{Api, Operation, Output},
    problem::HttpError,
};

const MEDIA_TYPE: &str = "application/octet-stream";
const PART_BYTES: usize = 256 << 10;

pub(super) fn routes(api: &mut Api) {
    api.route(
        "GET /backup",
        OPERATOR,
        download,
        "Download all that is stored, as one commit left it",
    );
}

async fn download(Whole(scheduler): Whole) -> Result<Download, HttpError> {
    let (sender, mut parts) = mpsc::channel(4);
    let output = BufWriter::with_capacity(PART_BYTES, Parts(sender.clone()));
    tokio::spawn(async move {
        if let Err(error) = scheduler.back_up(output).await {
            tracing::warn!("a backup was cut short: {error}");
            sender.send(Err(io::Error::other(error))).await.ok();
        }
    });
    Ok(Download(Body::from_stream(stream::poll_fn(move |context| parts.poll_recv(context)))))
}

/// It blocks while the client is behind.
struct Parts(mpsc::Sender<io::Result<Bytes>>);

impl Write for Parts {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::ConnectionAborted.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Download(Body);

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, MEDIA_TYPE)], self.0).into_response()
    }
}

impl Output for Download {
    fn describe(operation: &mut Operation) {
        let schema = json!({ "type": "string", "format": "binary" });
        operation.answer(StatusCode::OK, Some((MEDIA_TYPE, schema)));
    }
}
