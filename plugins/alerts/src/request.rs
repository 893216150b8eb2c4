//! One request through the scheduler's policed client.

use bytes::Bytes;
use http::{header, request::Builder};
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
    let request = request.body(body).map_err(|error| error.to_string())?;
    let policy = Policy { job: &[HttpRule::Any], tenant: granted, within: &[] };
    match scheduler.egress().fetch(request, policy, MAX_ANSWER_BYTES).await {
        Ok((status, body)) if status.is_success() => Ok(body.unwrap_or_default()),
        Ok((status, _)) => Err(format!("the answer was {status}")),
        Err(failure) => Err(format!("the request {failure}")),
    }
}
