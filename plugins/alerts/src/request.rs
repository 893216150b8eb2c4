//! One request through the scheduler's policed client.

use std::sync::Arc;

use bytes::Bytes;
use http::{header, request::Builder};
use http_body_util::{BodyExt, Full, Limited};
use tickcell_host::{
    Scheduler,
    egress::Policy,
    model::{HttpRule, TenantSettings},
};

const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Returns the answer's body, if it is short. An error leaves the URL's path out.
pub(crate) async fn send(
    scheduler: &Scheduler,
    granted: &TenantSettings,
    request: Builder,
    body: String,
) -> Result<Bytes, String> {
    let request =
        request.header(header::USER_AGENT, concat!("tickcell/", env!("CARGO_PKG_VERSION")));
    let request = request.body(Full::<Bytes>::from(body)).map_err(|error| error.to_string())?;
    let (policy, budget) = (Policy { job: &[HttpRule::Any], tenant: granted }, Arc::default());
    let sent = scheduler.egress().send(request, policy, &budget).await;
    let (response, connection) = sent.map_err(|failure| format!("the request {failure}"))?;
    if !response.status().is_success() {
        return Err(format!("the answer was {}", response.status()));
    }

    let connection = async {
        connection.await;
        std::future::pending().await
    };
    tokio::select! {
        body = Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect() => {
            Ok(body.map(|body| body.to_bytes()).unwrap_or_default())
        }
        never = connection => never,
    }
}
