//! From joining a pool to leaving it, or to losing the server.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::value::{RawValue, to_raw_value};
use tickcell_model::{
    Job, JobDataMap, Name, Outcome, Refusal, RunReport, RunRequest, Secret, SecretInfo, Stop,
    Template, Timestamp,
    worker::{Glimpse, News, Orders, RunNews, RunStatus, Ticket},
};
use tickcell_sandbox::LiveRun;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use crate::{Mode, callbacks::Callbacks, link::Link, shop::Shop};

/// How often a live run's log and progress are sent.
const NEWS_INTERVAL: Duration = Duration::from_millis(200);
/// Of one request, beyond its first item.
const MAX_NEWS_BYTES: usize = 512 << 10;
/// While this many runs queue for the processors, a request for a few would only take time from them.
const LONG_QUEUE: usize = 100;
const GATHERING: Duration = Duration::from_millis(3);
const LEAVE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Session {
    pub(crate) shop: Arc<Shop>,
    pub(crate) link: Link,
    /// Counts the guests' calls.
    pub(crate) calls: AtomicU64,
    runs: Mutex<HashMap<Ticket, Arc<LiveRun>>>,
    /// [`RunNews`], oldest first.
    outbox: Mutex<Vec<Box<RawValue>>>,
    has_news: Notify,
}

impl Session {
    pub(crate) fn new(shop: &Arc<Shop>, link: Link) -> Arc<Self> {
        let (calls, runs, outbox, has_news) = Default::default();
        Arc::new(Self { shop: shop.clone(), link, calls, runs, outbox, has_news })
    }

    pub(crate) async fn serve(self: Arc<Self>, mode: watch::Receiver<Mode>) {
        let ended = tokio::select! {
            // After a freeze, no order that has come meanwhile may start.
            biased;
            () = self.link.lapse() => Err("the server has not answered for most of the lease".into()),
            drained = self.take_orders(mode) => drained.map_err(|refusal| refusal.to_string()),
            refusal = self.send_news() => Err(refusal.to_string()),
        };
        self.stop_all(Stop::Abandon);
        match ended {
            Ok(()) => tracing::info!("drained"),
            Err(why) => tracing::warn!("{why}, so its runs are stopped"),
        }
        timeout(LEAVE_PATIENCE, self.link.client.leave(&self.link.session)).await.ok();
    }

    async fn take_orders(self: &Arc<Self>, mut mode: watch::Receiver<Mode>) -> Result<(), Refusal> {
        let mut after = 0;
        loop {
            let present = *mode.borrow_and_update();
            if present == Mode::CuttingOff {
                self.stop_all(Stop::CutOff);
            }
            let orders = tokio::select! {
                orders = self.link.poll(after, present != Mode::Working) => orders?,
                Ok(()) = mode.changed() => continue,
            };
            if orders.is_drained {
                return Ok(());
            }
            after = orders.last;
            self.obey(orders);
        }
    }

    fn obey(self: &Arc<Self>, Orders { tenants, settings, starts, stops, .. }: Orders) {
        let tenants =
            Vec::from_iter(tenants.into_iter().map(|(it, context)| {
                (self.shop.share_of(&it.name), self.shop.at_home(it), context)
            }));
        let templates = Vec::from_iter(
            settings.into_iter().map(|settings| Arc::new(Template { source: "".into(), settings })),
        );
        for start in starts {
            let Some(((share, tenant, context), template)) =
                tenants.get(start.tenant).zip(templates.get(start.settings))
            else {
                continue;
            };
            let secret = |(name, value): (Name, String)| {
                Arc::new(Secret {
                    info: SecretInfo { name, updated_at: Timestamp::MIN },
                    sealed: value.into(),
                })
            };
            let request = RunRequest {
                id: start.run,
                job: Job {
                    key: start.firing.job.clone(),
                    data: JobDataMap::default(),
                    template: template.clone(),
                },
                due: start.firing.since,
                firing: start.firing,
                data: start.data,
                context: context.clone(),
                tenant: tenant.clone(),
                secrets: start.secrets.into_iter().map(secret).collect(),
            };
            let (session, ticket, tenant, share) =
                (self.clone(), start.ticket, tenant.name.clone(), share.clone());
            let live =
                Arc::new(LiveRun::new(Arc::new(Callbacks { session, ticket, tenant, share })));
            self.runs.lock().insert(ticket, live.clone());
            self.shop.worker.guests.spawn(self.clone().run(ticket, Arc::new(request), live));
        }
        for (ticket, why) in stops {
            self.runs
                .lock()
                .get(&ticket)
                .inspect(|live| self.shop.runner.sandbox().stop(live, why));
        }
    }

    async fn run(self: Arc<Self>, ticket: Ticket, request: Arc<RunRequest>, live: Arc<LiveRun>) {
        let execution = AssertUnwindSafe(async {
            let _slot = tokio::select! {
                biased;
                slot = self.shop.slots.acquire() => slot,
                why = live.must_stop() => return live.stopped(why),
            };
            self.shop.runner.execute(&request, &live).await
        });
        let (mut execution, mut last_line, mut last_glimpse) =
            (pin!(execution.catch_unwind()), 0, Glimpse::default());
        let mut post = |status: RunStatus, is_news: bool| {
            let lines = live.log_lines(last_line);
            last_line = lines.last().map_or(last_line, |line| line.number);
            if is_news || !lines.is_empty() {
                let news = to_raw_value(&RunNews { ticket, lines, status });
                self.outbox.lock().extend(news);
                self.has_news.notify_one();
            }
        };
        let report = loop {
            tokio::select! {
                biased;
                report = &mut execution => break report,
                // A block makes no timer until it is polled, and most runs end before that.
                () = async { sleep(NEWS_INTERVAL).await } => {
                    let is_news = live.glimpse() != std::mem::replace(&mut last_glimpse, live.glimpse());
                    post(RunStatus::Live(last_glimpse.clone()), is_news);
                }
            }
        };
        let mut report = report.unwrap_or_else(|_| {
            RunReport::new(
                Outcome::Failed,
                Some("the worker panicked during this run; see its log".into()),
                live.now(),
            )
        });
        if report.outcome == Outcome::Lost {
            report.error = Some("its worker or the server shut down during this run".into());
        }
        post(RunStatus::Ended(Box::new(report)), true);
        self.runs.lock().remove(&ticket);
    }

    /// News gathers while a request is under way, so the busier the worker, the larger the batch.
    async fn send_news(&self) -> Refusal {
        loop {
            if self.shop.worker.guests.metrics().global_queue_depth() > LONG_QUEUE {
                sleep(GATHERING).await;
            }
            let runs = {
                let (mut outbox, mut bytes) = (self.outbox.lock(), 0);
                let fits = |news: &&RawValue| {
                    let later = bytes + news.get().len();
                    std::mem::replace(&mut bytes, later) < MAX_NEWS_BYTES
                };
                let count = outbox.iter().map(Box::as_ref).take_while(fits).count();
                Vec::from_iter(outbox.drain(..count))
            };
            if runs.is_empty() {
                self.has_news.notified().await;
                continue;
            }
            let news = News { runs };
            if let Err(refusal) =
                self.link.insist(|| self.link.client.tell(&self.link.session, &news)).await
            {
                return refusal;
            }
        }
    }

    fn stop_all(&self, why: Stop) {
        self.runs.lock().values().for_each(|live| self.shop.runner.sandbox().stop(live, why));
    }
}
