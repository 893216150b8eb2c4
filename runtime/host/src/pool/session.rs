//! The server's side of a Wasm worker's session. A tenant may run that worker, so nothing that it
//! says is trusted beyond the runs that it was given.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::json;
use tickcell_model::{
    Grant, Outcome, PoolKind, Refusal, RunProgress, RunReport, Stop, TenantDef, Timestamp, Value,
    api::{NodeId, WorkerState},
    check_result, shorten,
    worker::{
        Call, Glimpse, Join, Joined, News, Orders, PROTOCOL, Poll, Request, RunNews, RunStatus,
        Start, Ticket,
    },
};
use tokio::{
    sync::{Notify, SemaphorePermit, oneshot},
    time::{sleep, timeout},
};

use super::{Assignment, Member, Pool, remote::NotTaken};
use crate::{Scheduler, mailbox::unavailable, secrets_key::random};

/// A poll is answered within this, or a tenth of the lease, so the lease is always nearly whole.
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// A worker that has not polled for this long gets no new runs.
pub(super) const OVERDUE_POLL: Duration = Duration::from_secs(2);
/// Of the starts in one answer, so that a slow link renews the lease in time too.
const MAX_ORDER_WEIGHT: usize = 1 << 20;
const START_WEIGHT: usize = 1024;
const MAX_SLOTS: usize = 100_000;
/// Beyond the lease, for a guest that polls for an interrupt.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// Where a worker's orders wait, with the runs that it has.
pub(super) struct Desk {
    session: String,
    books: Mutex<Books>,
    has_orders: Notify,
}

#[derive(Default)]
struct Books {
    /// Each with its number, until the worker says that it has had it. A start's is its ticket.
    orders: VecDeque<(u64, Order)>,
    last_order: u64,
    last_sent: u64,
    runs: HashMap<Ticket, Handed>,
    /// Counts the polls, so that one which breaks knows whether another has come since.
    polls: u64,
    is_closed: bool,
}

enum Order {
    Start,
    Stop(Ticket, Stop),
}

struct Handed {
    run: Assignment,
    at: Timestamp,
    last_line: u64,
    report: oneshot::Sender<Result<Box<RunReport>, NotTaken>>,
    last_call: Option<LastCall>,
}

type LastCall = Arc<tokio::sync::Mutex<Option<(u64, Result<Value, Refusal>)>>>;

/// One connection of a `tickcell worker` to its pool, for as long as it renews its lease.
pub struct WorkerSession {
    pool: Arc<Pool>,
    member: Arc<Member>,
}

impl Desk {
    pub(super) async fn execute(
        &self,
        pool: &Pool,
        run: &Assignment,
    ) -> Result<RunReport, NotTaken> {
        let (sender, mut report) = oneshot::channel();
        let ticket = {
            let mut books = self.books.lock();
            if books.is_closed {
                return Err(NotTaken);
            }
            let (ticket, at) = (self.order(&mut books, Order::Start), run.live.now());
            books.runs.insert(
                ticket,
                Handed { run: run.clone(), at, last_line: 0, report: sender, last_call: None },
            );
            ticket
        };
        let mut stop = None;
        loop {
            let patience = async move {
                let Some(why) = stop else { return std::future::pending().await };
                sleep(pool.info.lease.duration() + STOP_GRACE).await;
                why
            };
            tokio::select! {
                biased;
                report = &mut report => return match report {
                    Ok(report) => report.map(|report| *report),
                    Err(_) => {
                        let why = format!("its worker has left, or was silent for {}", pool.info.lease);
                        Ok(RunReport { has_crashed: true, ..run.ending(Outcome::Lost, why) })
                    }
                },
                why = run.live.stop_beyond(stop) => {
                    stop = Some(why);
                    self.order(&mut self.books.lock(), Order::Stop(ticket, why));
                }
                why = patience => {
                    self.books.lock().runs.remove(&ticket);
                    return Ok(run.live.stopped(why));
                }
            }
        }
    }

    /// Lets the runs that it has not been told of go to another.
    pub(super) fn recall_unsent(&self) {
        let Books { runs, last_sent, .. } = &mut *self.books.lock();
        for (_, handed) in runs.extract_if(|ticket, _| ticket > last_sent) {
            handed.report.send(Err(NotTaken)).ok();
        }
    }

    pub(super) fn close(&self) {
        self.books.lock().is_closed = true;
        self.recall_unsent();
        self.books.lock().runs.clear();
    }

    fn order(&self, books: &mut Books, order: Order) -> u64 {
        books.last_order += 1;
        books.orders.push_back((books.last_order, order));
        self.has_orders.notify_waiters();
        books.last_order
    }
}

impl Scheduler {
    /// With which nodes a worker needs a session. Each runs its own tenants' jobs on a shared pool.
    pub fn nodes_for(&self, token: &str, join: &Join) -> Result<Vec<NodeId>, Refusal> {
        let is_shared = self.pool_to_join(token, join)?.info.shared;
        let peers = self.peers().into_iter().filter(|it| !it.url.is_empty()).map(|it| it.id);
        Ok(self.node().into_iter().chain(peers).filter(|_| is_shared).collect())
    }

    /// Lets a worker into the pool whose token it has.
    pub fn join_pool(&self, token: &str, join: Join) -> Result<Joined, Refusal> {
        let pool = self.pool_to_join(token, &join)?;
        let session = hex::encode(random::<16>().map_err(unavailable)?);
        let desk =
            Desk { session: session.clone(), books: Mutex::default(), has_orders: Notify::new() };
        let slots = MAX_SLOTS.min(join.slots.get() as usize);
        pool.admit(&Member::new(join.name.as_str(), slots, Some(desk), self.now()))?;
        Ok(Joined { session, lease: pool.info.lease })
    }

    fn pool_to_join(&self, token: &str, join: &Join) -> Result<Arc<Pool>, Refusal> {
        let pools = self.wasm_pools(token)?;
        let pool = pools.iter().find(|pool| pool.info.name == join.pool).ok_or_else(|| {
            Refusal::Denied(format!(
                "this token is for the pool {}, not {}",
                pools[0].info.name, join.pool
            ))
        })?;
        if join.protocol != PROTOCOL {
            let version = env!("CARGO_PKG_VERSION");
            return Err(Refusal::Denied(format!(
                "the worker is of another version; run tickcell {version} there too"
            )));
        }
        Ok(pool.clone())
    }

    pub fn worker_session(&self, token: &str, session: &str) -> Result<WorkerSession, Refusal> {
        let is_it = |member: &Member| member.desk.as_ref().is_some_and(|it| it.session == session);
        let mut pools = self.wasm_pools(token)?.into_iter();
        let found =
            pools.find_map(|pool| Some(WorkerSession { member: pool.member(is_it)?, pool }));
        found.ok_or_else(|| Refusal::NotFound("the server knows this session no more".into()))
    }

    fn wasm_pools(&self, token: &str) -> Result<Vec<Arc<Pool>>, Refusal> {
        let mut pools = self.0.shared.pools.with_token(token);
        pools.retain(|pool| pool.info.kind == PoolKind::Wasm);
        let why =
            "this is not the token of a pool of Wasm workers; `tickcell pool create` prints one";
        if pools.is_empty() { Err(Refusal::Denied(why.into())) } else { Ok(pools) }
    }
}

impl WorkerSession {
    /// Renews the lease, and waits a while for orders.
    pub async fn poll(&self, Poll { after, is_draining, is_urgent }: Poll) -> Orders {
        let (Self { pool, member }, desk) = (self, self.desk());
        member.renew_lease();
        pool.set_state(
            member,
            if is_draining { WorkerState::Draining } else { WorkerState::Ready },
        );
        let mut open = {
            let mut books = desk.books.lock();
            while books.orders.pop_front_if(|(number, _)| *number <= after).is_some() {}
            books.polls += 1;
            OpenPoll(Some((self, books.polls)))
        };
        let is_drained = |books: &Books| is_draining && books.runs.is_empty();
        let wait = async {
            loop {
                let has_orders = desk.has_orders.notified();
                let has_changed = pool.changed.notified();
                let has_news = |it: &Books| !it.orders.is_empty() || is_drained(it);
                if has_news(&desk.books.lock()) || pool.is_closed() {
                    break;
                }
                tokio::select! {
                    () = has_orders => {}
                    () = has_changed => {}
                }
            }
        };
        if !is_urgent {
            timeout(LONGEST_POLL.min(pool.info.lease.duration() / 10), wait).await.ok();
        }
        open.0 = None;

        let mut books = desk.books.lock();
        let mut orders =
            Orders { last: after, is_drained: is_drained(&books), ..Orders::default() };
        let (mut starts, mut weight) = (Vec::new(), 0);
        for (number, order) in &books.orders {
            match (order, books.runs.get(number)) {
                _ if weight > MAX_ORDER_WEIGHT => break,
                (Order::Stop(ticket, why), _) => orders.stops.push((*ticket, *why)),
                (Order::Start, Some(Handed { run, .. })) => {
                    weight += START_WEIGHT
                        + run.request.data.weight()
                        + run.request.firing.overlay.weight();
                    starts.push((*number, run.clone()));
                }
                (Order::Start, None) => {}
            }
            orders.last = *number;
        }
        books.last_sent = books.last_sent.max(orders.last);
        drop(books);
        self.add_starts(&mut orders, &starts);
        orders
    }

    /// A pool's workers have only so many large messages in the server's memory at once.
    pub async fn turn_for_a_body(&self) -> Option<SemaphorePermit<'_>> {
        self.pool.bodies.acquire().await.ok()
    }

    /// What concerns a run that it has no more, or that it has said before, changes nothing.
    pub fn tell(&self, news: News) {
        let (desk, now) = (self.desk(), self.pool.clock.now());
        for RunNews { ticket, lines, status } in news.runs {
            let mut books = desk.books.lock();
            let Some(handed) = books.runs.get_mut(&ticket) else { continue };
            // Its clock may be wrong.
            let (live, at) = (&handed.run.live, handed.at);
            let within = |time: Timestamp| time.min(now).max(at);
            for line in lines {
                if line.number > handed.last_line {
                    handed.last_line = line.number;
                    live.mirror_line(line.level, &line.text, within(line.at));
                }
            }
            match status {
                RunStatus::Live(Glimpse { started_at, progress, fuel, memory }) => {
                    live.mirror(Glimpse {
                        started_at: started_at.map(within),
                        progress: progress.map(bounded),
                        fuel,
                        memory,
                    });
                }
                RunStatus::Ended(mut report) => {
                    vouch_for(&mut report, &handed.run, within);
                    books.runs.remove(&ticket).map(|handed| handed.report.send(Ok(report)));
                }
            }
        }
        if self.member.state() == WorkerState::Draining {
            desk.has_orders.notify_waiters();
        }
    }

    /// A guest's call. It goes on if the connection breaks, and a repeat gets the same answer.
    pub async fn call(&self, Call { ticket, number, request }: Call) -> Result<Value, Refusal> {
        let (run, last_call) = self
            .handed(ticket, |it| (it.run.clone(), it.last_call.get_or_insert_default().clone()))?;
        let call = tokio::spawn(async move {
            match &mut *last_call.lock().await {
                Some((last, answer)) if *last >= number => answer.clone(),
                last => last.insert((number, answer(&run, request).await)).1.clone(),
            }
        });
        call.await.map_err(unavailable)?
    }

    /// The Wasm binary of a run that it has.
    pub async fn code(&self, ticket: Ticket) -> Result<Vec<u8>, Refusal> {
        let Assignment { request, live, .. } = self.handed(ticket, |handed| handed.run.clone())?;
        let module =
            request.firing.module.as_ref().ok_or_else(|| Refusal::invalid("it has no module"))?;
        live.host().code(module.hash).await.map_err(Refusal::Conflict)
    }

    /// It has stopped all of its guests.
    pub fn leave(self) {
        self.pool.dismiss(&self.member);
    }

    fn desk(&self) -> &Desk {
        self.member.desk.as_ref().expect("it was found by its desk")
    }

    fn handed<T>(&self, ticket: Ticket, take: impl FnOnce(&mut Handed) -> T) -> Result<T, Refusal> {
        let taken = self.desk().books.lock().runs.get_mut(&ticket).map(take);
        taken.ok_or_else(|| Refusal::Conflict("the run has already ended".into()))
    }

    fn add_starts(&self, orders: &mut Orders, starts: &[(Ticket, Assignment)]) {
        let (mut tenants, mut templates) = (Vec::new(), HashMap::new());
        for (ticket, Assignment { request, live, .. }) in starts {
            let own = (Arc::as_ptr(&request.tenant), &request.context);
            let tenant = tenants.iter().position(|known| *known == own).unwrap_or_else(|| {
                tenants.push(own);
                orders.tenants.push((self.as_seen(&request.tenant), request.context.clone()));
                tenants.len() - 1
            });
            let settings =
                *templates.entry(Arc::as_ptr(&request.job.template)).or_insert_with(|| {
                    orders.settings.push(request.job.settings.clone());
                    orders.settings.len() - 1
                });
            let secrets = request
                .secrets
                .iter()
                .filter_map(|it| Some((it.info.name.clone(), live.host().open(it)?)));
            let (firing, data) = (request.firing.clone(), request.data.clone());
            orders.starts.push(Start {
                ticket: *ticket,
                run: request.id,
                tenant,
                settings,
                firing,
                data,
                secrets: secrets.collect(),
            });
        }
    }

    /// Where a folder is, is the operator's business.
    fn as_seen(&self, tenant: &Arc<TenantDef>) -> Arc<TenantDef> {
        let mut tenant = tenant.clone();
        if !tenant.settings.mounts.is_empty() && !self.pool.owner.tenant().is_the_operators() {
            Arc::make_mut(&mut tenant).settings.mounts.values_mut().for_each(|it| it.path.clear());
        }
        tenant
    }
}

/// A poll that is dropped unanswered has lost its connection, so its worker gets no new runs.
struct OpenPoll<'a>(Option<(&'a WorkerSession, u64)>);

impl Drop for OpenPoll<'_> {
    fn drop(&mut self) {
        if let Some((session, number)) = self.0
            && session.desk().books.lock().polls == number
            && session.member.is_ready()
        {
            session.pool.set_state(&session.member, WorkerState::Away);
        }
    }
}

async fn answer(
    Assignment { request: run, live, .. }: &Assignment,
    request: Request,
) -> Result<Value, Refusal> {
    let scheduler = |needs| match run.job.settings.scheduler.contains(&needs) {
        true => live.host().scheduler(run),
        false => Err(Refusal::Denied("this job is not granted that call".into())),
    };
    Ok(match request {
        Request::Checkpoint(writes) => json!(live.host().checkpoint(run.id, writes).await?),
        Request::LiveRuns => json!(scheduler(Grant::Read)?.live_runs().await?),
        Request::Fire(job, data) => json!(scheduler(Grant::Write)?.fire(&job, data).await?),
        Request::ScheduleOnce(once) => json!(scheduler(Grant::Write)?.schedule_once(once).await?),
    })
}

/// Holds a report to what the sandbox could have made.
fn vouch_for(report: &mut RunReport, run: &Assignment, within: impl Fn(Timestamp) -> Timestamp) {
    if let Err(error) = check_result(&report.result) {
        *report = run.ending(Outcome::Failed, error.to_string());
    } else if matches!(report.outcome, Outcome::Skipped | Outcome::Vetoed) {
        *report =
            run.ending(Outcome::Failed, "its worker reported an outcome that no guest can have");
    }
    let limits = run.request.limits();
    report.error = report.error.as_ref().map(|it| shorten(it, RunReport::MAX_ERROR_BYTES).into());
    report.progress = report.progress.take().map(bounded);
    (report.fuel, report.peak_memory) =
        (report.fuel.min(limits.fuel), report.peak_memory.min(limits.memory));
    report.elapsed = report.elapsed.min(2 * limits.timeout.duration());
    report.network_bytes = report.network_bytes.min(u32::MAX.into());
    report.finished_at = within(report.finished_at);
    report.started_at = report.started_at.map(|start| within(start).min(report.finished_at));
}

fn bounded(progress: RunProgress) -> RunProgress {
    RunProgress {
        message: shorten(&progress.message, RunProgress::MAX_MESSAGE_BYTES).into(),
        ..progress
    }
}
