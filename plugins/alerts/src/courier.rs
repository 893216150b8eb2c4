//! A task for each channel that has alerts, so that one which hangs holds up no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tickcell_host::{
    Scheduler, Tenant,
    model::{Alert, ChannelSpec, Name, Refusal, printable},
};
use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{Config, email::Mailer, message::Message, webhook};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// For one message, from the lookup to the answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
/// Between two looks at all tenants. It also lets the failures of one moment gather.
const BREATHER: Duration = Duration::from_millis(200);

pub(crate) struct Post {
    pub(crate) scheduler: Scheduler,
    pub(crate) config: Config,
    pub(crate) mailer: Option<Mailer>,
}

impl Post {
    pub(crate) async fn run(self: Arc<Self>) {
        let (mut couriers, mut routes) = (JoinSet::new(), HashMap::new());
        loop {
            let tenants = self.scheduler.tenants_with_alerts();
            for tenant in &tenants {
                let channels = tenant.channels().await.into_iter().flatten();
                for channel in channels.filter(|channel| channel.waiting > 0) {
                    let route = routes.entry((tenant.name().clone(), channel.name.clone()));
                    route.or_insert_with(|| {
                        couriers.spawn(self.clone().serve(tenant.clone(), channel.name))
                    });
                }
            }

            tokio::select! {
                () = self.scheduler.alerted() => {}
                Some(_) = couriers.join_next() => {}
                // The store may have been away when it was asked.
                () = sleep(LONGEST_RETRY) => {}
            }
            sleep(BREATHER).await;
            routes.retain(|_, courier| !courier.is_finished());
        }
    }

    /// Ends when the channel has nothing left, or cannot be read.
    async fn serve(self: Arc<Self>, tenant: Tenant, channel: Name) {
        let mut retry = FIRST_RETRY;
        while let Ok(Some(sent)) = self.try_once(&tenant, &channel).await {
            let Err(error) = sent else {
                retry = FIRST_RETRY;
                sleep(self.config.group_interval.duration()).await;
                continue;
            };
            let (tenant, channel) = (tenant.name(), printable(channel.as_str()));
            tracing::warn!(%tenant, %channel, "an alert was not delivered: {}", printable(&error));
            sleep(retry).await;
            retry = LONGEST_RETRY.min(2 * retry);
        }
    }

    /// `None` if there is nothing to send.
    async fn try_once(
        &self,
        tenant: &Tenant,
        channel: &Name,
    ) -> Result<Option<Result<u64, String>>, Refusal> {
        let alerts = tenant.alerts(channel).await?;
        let Some(last) = alerts.last() else { return Ok(None) };
        let spec = tenant.channel(channel).await?.channel.spec;
        let sent = timeout(PATIENCE, self.send(tenant, &spec, &alerts)).await;
        let sent = sent.unwrap_or_else(|_| Err(format!("there was no answer within {PATIENCE:?}")));
        let sent = sent.map(|()| last.number);
        tenant.note_delivery(channel, sent.clone()).await?;
        Ok(Some(sent))
    }

    async fn send(
        &self,
        tenant: &Tenant,
        channel: &ChannelSpec,
        alerts: &[Arc<Alert>],
    ) -> Result<(), String> {
        let message = Message::of(tenant, alerts, self.config.console_url.as_ref()).await;
        match (&*channel.email, &self.mailer) {
            ([], _) => webhook::send(&self.scheduler, tenant, channel, &message).await,
            (to, Some(mailer)) => mailer.send(&tenant.definition().settings, to, &message).await,
            (_, None) => {
                Err("the server cannot send e-mail; have the operator give the plugin alerts an smtp table".into())
            }
        }
    }
}
