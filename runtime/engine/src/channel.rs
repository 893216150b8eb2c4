//! Channels, each with its queue of the alerts that are yet to be delivered.

use std::{mem::discriminant, sync::Arc};

use tickcell_model::{
    Alert, Change, Channel, Delivery, Key, Name, News, Refusal, Timestamp, api::ChannelDetail,
    did_you_mean, shorten,
};

use crate::{Effect, Engine, state::State};

/// Past this, a channel that takes nothing loses its oldest.
const MAX_QUEUED_ALERTS: usize = 1000;
const MAX_ERROR_BYTES: usize = 500;

impl Engine {
    pub fn channels(&self) -> Vec<ChannelDetail> {
        self.state.channels.keys().filter_map(|name| self.channel(name).ok()).collect()
    }

    pub fn channel(&self, name: &Name) -> Result<ChannelDetail, Refusal> {
        let Some(channel) = self.state.channels.get(name) else {
            return Err(Refusal::NotFound(no_channel(name, self.state.channels.keys())));
        };
        let waiting = self.state.queue(name).count();
        Ok(ChannelDetail { name: name.clone(), channel: Channel::clone(channel), waiting })
    }

    /// Oldest first.
    pub fn alerts(&self, channel: &Name) -> Vec<Arc<Alert>> {
        self.state.queue(channel).cloned().collect()
    }

    /// Takes the number of the last alert that has arrived, or why none has.
    pub fn note_delivery(&mut self, name: &Name, sent: Result<u64, String>, at: Timestamp) {
        let Some(channel) = self.state.channels.get(name) else { return };
        let error = sent.as_ref().err().map(|error| shorten(error, MAX_ERROR_BYTES).into());
        let channel = Channel { delivery: Some(Delivery { at, error }), ..Channel::clone(channel) };
        self.record(Change::Channel(name.clone(), Some(Arc::new(channel))));
        for change in self.state.dequeue(name, sent.unwrap_or(0)) {
            self.record(change);
        }
    }

    pub fn test_channel(&mut self, name: &Name, now: Timestamp) -> Result<(), Refusal> {
        self.channel(name).map(|_| self.enqueue_alert(name, News::Test, now))
    }

    /// Its alerts go with it.
    pub fn delete_channel(&mut self, name: &Name) -> Result<(), Refusal> {
        self.channel(name)?;
        self.state
            .users_of_channel(name)
            .next()
            .map_or(Ok(()), |job| Err(Refusal::Conflict(in_use(name, job))))?;
        for change in self.state.removal_of_channel(name) {
            self.record(change);
        }
        Ok(())
    }

    /// Tells each of the job's channels.
    pub(crate) fn raise(&mut self, news: News, now: Timestamp) {
        let job = news.job().and_then(|job| self.state.jobs.get(job));
        let channels = job.and_then(|entry| Some(entry.job.settings.alert.as_ref()?.to.clone()));
        for channel in channels.iter().flatten() {
            self.enqueue_alert(channel, news.clone(), now);
        }
    }

    /// It takes the place of one that says the same of the same job.
    fn enqueue_alert(&mut self, channel: &Name, news: News, at: Timestamp) {
        let queue: Vec<_> = self.state.queue(channel).collect();
        let is_same = |old: &&&Arc<Alert>| {
            discriminant(&old.news) == discriminant(&news) && old.news.job() == news.job()
        };
        let displaced = match queue.iter().find(is_same) {
            Some(same) => Some((same.number, same.dropped)),
            None if queue.len() < MAX_QUEUED_ALERTS => None,
            None => Some((queue[0].number, queue[0].dropped + 1)),
        };
        if let Some((number, _)) = displaced {
            self.record(Change::Alert(channel.clone(), number, None));
        }

        self.tally.last_alert += 1;
        let (number, dropped) = (self.tally.last_alert, displaced.map_or(0, |(_, count)| count));
        let alert = Arc::new(Alert { number, at, news, dropped });
        self.record(Change::Alert(channel.clone(), number, Some(alert)));
        self.output.effects.push(Effect::Alerted);
    }
}

impl State {
    pub(crate) fn users_of_channel(&self, name: &Name) -> impl Iterator<Item = &Key> {
        let jobs = self.jobs.values().map(|entry| &entry.job);
        jobs.filter(|job| job.settings.alert.as_ref().is_some_and(|alert| alert.to.contains(name)))
            .map(|job| &job.key)
    }

    pub(crate) fn removal_of_channel(&self, name: &Name) -> Vec<Change> {
        [self.dequeue(name, u64::MAX), vec![Change::Channel(name.clone(), None)]].concat()
    }

    fn queue(&self, channel: &Name) -> impl Iterator<Item = &Arc<Alert>> + use<'_> {
        self.alerts.range((channel.clone(), 0)..(channel.clone(), u64::MAX)).map(|(_, alert)| alert)
    }

    fn dequeue(&self, channel: &Name, through: u64) -> Vec<Change> {
        let alerts = self.queue(channel).take_while(|alert| alert.number <= through);
        alerts.map(|alert| Change::Alert(channel.clone(), alert.number, None)).collect()
    }
}

pub(crate) fn no_channel<'a>(name: &Name, known: impl Iterator<Item = &'a Name>) -> String {
    let remedy = "declare it in a [[channel]] table";
    let hint = did_you_mean(name.as_str(), known.map(Name::as_str), remedy);
    format!("no channel is named {:?}; {hint}", name.as_str())
}

pub(crate) fn in_use(name: &Name, job: &Key) -> String {
    format!("the channel {name} is in use by the job {job}; change or delete that first")
}
