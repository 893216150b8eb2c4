//! Handing events to those who listen. Each has a queue of its own, so none holds up another.

use std::{
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tickcell_model::{Event, EventFilter, EventKind, Name, printable};
use tokio::{
    sync::{
        broadcast::{self, error::RecvError},
        watch,
    },
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use crate::{Clock, Plugin};

/// All the events of the fullest round. Past this, a listener loses its oldest.
pub(crate) const MAX_QUEUED_EVENTS: usize = 1 << 15;
/// How long after an event a plugin waits for each one before it to have heard of it.
const PATIENCE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Listeners {
    /// Spares each run the lock, and the making of its events.
    is_heard: AtomicBool,
    audience: Mutex<Audience>,
}

#[derive(Default)]
struct Audience {
    listeners: Vec<Listener>,
    published: u64,
    is_closed: bool,
}

struct Listener {
    /// `None` hears of every tenant.
    tenant: Option<Name>,
    filter: EventFilter,
    queue: broadcast::Sender<Delivery>,
    /// For a plugin, the number of the last event that it has dealt with.
    heard: Option<watch::Receiver<u64>>,
}

#[derive(Clone)]
struct Delivery {
    event: Arc<Event>,
    number: u64,
    /// The plugin that is to hear of it first, and how long to wait for that.
    after: Option<(watch::Receiver<u64>, Instant)>,
}

/// A live stream of events, from when it was made. Dropping it ends the subscription.
pub struct Events {
    queue: broadcast::Receiver<Delivery>,
    clock: Clock,
}

impl Events {
    /// `None` once the scheduler has shut down, or the stream's tenant is deleted or moves. A reader
    /// that falls far behind gets [`EventKind::EventsMissed`] in place of the oldest.
    pub async fn next(&mut self) -> Option<Arc<Event>> {
        self.delivery().await.map(|delivery| delivery.event)
    }

    pub(crate) fn ended(self) -> Self {
        Self { queue: broadcast::channel(1).1, ..self }
    }

    async fn delivery(&mut self) -> Option<Delivery> {
        match self.queue.recv().await {
            Ok(delivery) => Some(delivery),
            Err(RecvError::Closed) => None,
            Err(RecvError::Lagged(count)) => {
                let message = Some(format!("{count} events were missed, by reading too slowly"));
                let event =
                    Event { message, ..Event::new(EventKind::EventsMissed, self.clock.now()) };
                Some(Delivery { event: Arc::new(event), number: 0, after: None })
            }
        }
    }
}

impl Listeners {
    pub(crate) fn is_heard(&self) -> bool {
        self.is_heard.load(Ordering::SeqCst)
    }

    pub(crate) fn stream(
        &self,
        tenant: Option<Name>,
        filter: EventFilter,
        room: usize,
        clock: &Clock,
    ) -> Events {
        self.add(tenant, filter, None, room, clock)
    }

    /// The task ends when the plugin has heard all that came before [`close`](Self::close).
    pub(crate) fn tell(
        &self,
        plugin: Arc<dyn Plugin>,
        filter: EventFilter,
        clock: &Clock,
    ) -> JoinHandle<()> {
        let (heard, watcher) = watch::channel(0);
        let mut events = self.add(None, filter, Some(watcher), MAX_QUEUED_EVENTS, clock);
        tokio::spawn(async move {
            while let Some(Delivery { event, number, after }) = events.delivery().await {
                if let Some((mut earlier, deadline)) = after {
                    timeout_at(deadline, earlier.wait_for(|heard| *heard >= number)).await.ok();
                }
                let result = AssertUnwindSafe(plugin.on_event(&event)).catch_unwind().await;
                if let Err(error) = result.unwrap_or_else(|_| Err("it panicked".into())) {
                    let (name, error) = (plugin.name(), error.to_string());
                    tracing::error!(
                        "the plugin {name} failed on {}: {}",
                        event.kind,
                        printable(&error)
                    );
                }
                heard.send_modify(|heard| *heard = number.max(*heard));
            }
        })
    }

    pub(crate) fn publish(&self, event: Event) {
        let (event, mut audience) = (Arc::new(event), self.audience.lock());
        audience.published += 1;
        audience.listeners.retain(|listener| listener.queue.receiver_count() > 0);
        self.is_heard.store(!audience.listeners.is_empty(), Ordering::SeqCst);

        let (number, mut deadline, mut earlier) = (audience.published, Instant::now(), None);
        for listener in audience.listeners.iter().filter(|listener| listener.wants(&event)) {
            let after = listener.heard.as_ref().and_then(|heard| earlier.replace(heard));
            let after = after.map(|earlier: &watch::Receiver<u64>| {
                deadline += PATIENCE;
                (earlier.clone(), deadline)
            });
            listener.queue.send(Delivery { event: event.clone(), number, after }).ok();
        }
    }

    /// Ends every stream, once it has been read.
    pub(crate) fn close(&self) {
        *self.audience.lock() = Audience { is_closed: true, ..Audience::default() };
    }

    /// Ends a tenant's streams, which would otherwise go on with the next tenant of that name.
    pub(crate) fn close_those_of(&self, tenant: &Name, last: Option<Event>) {
        let last = last.map(|event| Delivery { event: Arc::new(event), number: 0, after: None });
        let listeners = &mut self.audience.lock().listeners;
        for listener in listeners.extract_if(.., |it| it.tenant.as_ref() == Some(tenant)) {
            last.clone().map(|last| listener.queue.send(last));
        }
    }

    fn add(
        &self,
        tenant: Option<Name>,
        filter: EventFilter,
        heard: Option<watch::Receiver<u64>>,
        room: usize,
        clock: &Clock,
    ) -> Events {
        let (queue, receiver) = broadcast::channel(room);
        let mut audience = self.audience.lock();
        audience.listeners.retain(|listener| listener.queue.receiver_count() > 0);
        if !audience.is_closed {
            audience.listeners.push(Listener { tenant, filter, queue, heard });
            self.is_heard.store(true, Ordering::SeqCst);
        }
        Events { queue: receiver, clock: clock.clone() }
    }
}

impl Listener {
    fn wants(&self, event: &Event) -> bool {
        let tenants = self.tenant.as_ref().zip(event.tenant.as_ref());
        tenants.is_none_or(|(own, concerned)| own == concerned) && self.filter.matches(event)
    }
}
