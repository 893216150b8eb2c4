//! The way to the server, for as long as the lease holds.

use std::time::Duration;

use tickcell_client::{Client, ClientError};
use tickcell_model::{
    Refusal,
    worker::{Joined, Orders, Poll},
};
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};

const RESEND_PAUSE: Duration = Duration::from_millis(100);
/// The rest is the time that guests have to stop in, and allows for clocks that differ in speed.
const USED_PART_OF_LEASE: f64 = 0.8;

pub(crate) struct Link {
    pub(crate) client: Client,
    pub(crate) session: Joined,
    /// When the last request that renewed the lease was sent. The server had it no sooner.
    renewed: watch::Sender<Instant>,
}

impl Link {
    pub(crate) fn new(client: Client, session: Joined, asked_at: Instant) -> Self {
        Self { client, session, renewed: watch::Sender::new(asked_at) }
    }

    /// Resolves when the guests must stop.
    pub(crate) async fn lapse(&self) {
        let end =
            || *self.renewed.borrow() + self.session.lease.duration().mul_f64(USED_PART_OF_LEASE);
        while Instant::now() < end() {
            sleep_until(end()).await;
        }
    }

    pub(crate) async fn poll(&self, after: u64, is_draining: bool) -> Result<Orders, Refusal> {
        let first = Instant::now();
        let is_urgent = || first.elapsed() >= RESEND_PAUSE;
        let (sent_at, orders) = self
            .insist(|| async {
                let (sent_at, poll) =
                    (Instant::now(), Poll { after, is_draining, is_urgent: is_urgent() });
                Ok((sent_at, self.client.poll(&self.session, poll).await?))
            })
            .await?;
        self.renewed.send_replace(sent_at);
        Ok(orders)
    }

    /// Sends a request until the server answers it. The end of the lease ends that.
    pub(crate) async fn insist<T, F: Future<Output = Result<T, ClientError>>>(
        &self,
        send: impl Fn() -> F,
    ) -> Result<T, Refusal> {
        let mut patience = self.session.lease.duration() / 4;
        loop {
            match timeout(patience, send()).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => pause_after(error).await?,
                // It may only be large, and the link slow.
                Err(_) => patience = patience.saturating_mul(2),
            }
        }
    }
}

async fn pause_after(error: ClientError) -> Result<(), Refusal> {
    match error {
        ClientError::Refused(Refusal::Unavailable(_)) => {}
        ClientError::Refused(refusal) => return Err(refusal),
        // A proxy's, which is not worth waiting for.
        ClientError::Http { status, .. } if status.as_u16() == 413 => {
            return Err(Refusal::invalid(error));
        }
        _ => {}
    }
    sleep(RESEND_PAUSE).await;
    Ok(())
}
