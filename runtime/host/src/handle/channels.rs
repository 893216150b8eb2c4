//! Channels, and the alerts that wait in them.

use std::sync::Arc;

use tickcell_model::{
    Alert, ChannelSpec, Manifest, Name, Problems, Refusal, Role, Source,
    api::{ChannelDetail, IfExists},
};

use super::Deed;
use crate::{Scheduler, Tenant, mailbox::Effort};

impl Scheduler {
    /// Resolves once an alert has been stored since the last call. It is for one caller.
    pub async fn alerted(&self) {
        self.0.shared.alerted.notified().await;
    }

    /// Those that have alerts to deliver.
    pub fn tenants_with_alerts(&self) -> Vec<Tenant> {
        self.handles(|resident| resident.status.lock().alerts > 0)
    }
}

impl Tenant {
    pub async fn channels(&self) -> Result<Vec<ChannelDetail>, Refusal> {
        self.read(|engine, _| Ok(engine.channels())).await
    }

    pub async fn channel(&self, name: &Name) -> Result<ChannelDetail, Refusal> {
        let name = name.clone();
        self.read(move |engine, _| engine.channel(&name)).await
    }

    /// A channel that is replaced keeps its alerts.
    pub async fn add_channel(
        &self,
        spec: ChannelSpec,
        if_exists: IfExists,
    ) -> Result<ChannelDetail, Refusal> {
        let (name, manifest) =
            (spec.name.clone(), Manifest { channels: vec![spec], ..Manifest::default() });
        let submission =
            self.by_a_call(Source::API, manifest, if_exists).await.map_err(Problems::of_lone)?;
        self.change(Deed::admin("channel add", &name), move |engine, now| {
            engine.apply(submission, now).map_err(Problems::of_lone)?;
            engine.channel(&name)
        })
        .await
    }

    /// Refused while a job uses it. Its alerts go with it.
    pub async fn delete_channel(&self, name: &Name) -> Result<(), Refusal> {
        let (deed, name) = (Deed::admin("channel delete", name).heavy(), name.clone());
        self.change(deed, move |engine, _| engine.delete_channel(&name)).await
    }

    /// Puts an alert that says nothing but that it is a test into a channel's queue.
    pub async fn test_channel(&self, name: &Name) -> Result<(), Refusal> {
        let (deed, name) = (Deed::admin("channel test", name), name.clone());
        self.change(deed, move |engine, now| engine.test_channel(&name, now)).await
    }

    /// Those after the channel's cursor, oldest first.
    pub async fn alerts(&self, channel: &Name) -> Result<Vec<Arc<Alert>>, Refusal> {
        let channel = channel.clone();
        self.read(move |engine, _| Ok(engine.alerts(&channel))).await
    }

    /// Moves a channel's cursor to the last alert that has arrived, or notes why none has.
    pub async fn note_delivery(
        &self,
        channel: &Name,
        sent: Result<u64, String>,
    ) -> Result<(), Refusal> {
        let channel = channel.clone();
        self.ask(Role::Admin, Effort::Light, move |tenancy, now| {
            tenancy.engine.note_delivery(&channel, sent, now);
            Ok(())
        })
        .await
    }
}
