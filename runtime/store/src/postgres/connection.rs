//! Connections that block, and give up. Each is driven by the thread that uses it, so a commit
//! waits for no other thread.

use std::{
    collections::HashMap,
    error::Error,
    future::poll_fn,
    ops::{Deref, DerefMut},
    sync::Arc,
    time::{Duration, Instant},
};

use itertools::Itertools;
use parking_lot::{Condvar, Mutex};
use tokio::{
    runtime::{self, Runtime},
    sync::Notify,
    time::timeout,
};
use tokio_postgres::{AsyncMessage, Client, Row, Statement, types::ToSql};

use super::address::Address;
use crate::StoreError;

/// A commit must be durable, and see a lease as it is now. Every query goes by an index, and a plan
/// that was made while its table was small must not stay.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed';
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off;
    SET plan_cache_mode = force_generic_plan";

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connection {
    /// `None` once anything has failed, as it is then unknown what the server is doing.
    runtime: Option<Runtime>,
    client: Client,
    statements: HashMap<String, Statement>,
    news: Arc<Notify>,
    /// For each answer.
    pub(super) patience: Duration,
}

impl Connection {
    pub(super) fn open(address: &Address, patience: Duration) -> Result<Self, StoreError> {
        let unreachable = |why| StoreError::Backend(format!("cannot connect to {address}: {why}"));
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| unreachable(error.to_string()))?;
        let (client, mut socket) =
            match wait(&runtime, patience, address.config.connect(address.tls.clone())) {
                Ok(connected) => connected,
                Err(why) => {
                    // The name may still be being looked up.
                    runtime.shutdown_background();
                    return Err(unreachable(why));
                }
            };
        let news = Arc::new(Notify::new());
        let listener = news.clone();
        runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                if let AsyncMessage::Notification(_) = message {
                    listener.notify_one();
                }
            }
        });
        let statements = HashMap::new();
        let mut connection = Self { runtime: Some(runtime), client, statements, news, patience };
        // A statement that waits for a lock does not notice that it has been given up.
        let settings = format!("{SETTINGS}; SET lock_timeout = {}", patience.as_millis());
        connection.execute(&settings).map(|()| connection)
    }

    /// For statements that have no parameters, and whose rows are of no interest.
    pub(super) fn execute(&mut self, sql: &str) -> Result<(), StoreError> {
        settle(&mut self.runtime, self.patience, self.client.batch_execute(sql))
    }

    pub(super) fn query(&mut self, sql: &str, values: Parameters) -> Result<Vec<Row>, StoreError> {
        let Self { runtime, client, statements, patience, .. } = self;
        settle(runtime, *patience, async {
            if !statements.contains_key(sql) {
                statements.insert(sql.into(), client.prepare(sql).await?);
            }
            client.query(&statements[sql], values).await
        })
    }

    /// Returns early once a channel that it listens to has been notified.
    pub(super) fn wait_for_news(&self, longest: Duration) {
        let wait = async { timeout(longest, self.news.notified()).await.ok() };
        self.runtime.as_ref().map(|runtime| runtime.block_on(wait));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Unlike a plain drop, this may happen in async code.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn settle<T>(
    runtime: &mut Option<Runtime>,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, StoreError> {
    let broken = || Err("the connection has broken".into());
    runtime.as_ref().map_or_else(broken, |it| wait(it, patience, work)).map_err(|why| {
        runtime.take().into_iter().for_each(Runtime::shutdown_background);
        StoreError::Backend(format!("PostgreSQL: {why}"))
    })
}

fn wait<T>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, String> {
    match runtime.block_on(async { timeout(patience, work).await }) {
        Ok(result) => result.map_err(|error| explain(&error)),
        Err(_) => Err(format!("there was no answer within {patience:?}")),
    }
}

/// The library keeps the reason in an error's sources.
pub(super) fn explain(error: &tokio_postgres::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn Error), |&error| error.source());
    error.as_db_error().map_or_else(|| causes.format(": ").to_string(), |it| it.message().into())
}

/// A bounded number of connections, which are opened when they are needed.
pub(super) struct Pool {
    address: Address,
    size: usize,
    /// The idle ones, and how many are out.
    state: Mutex<(Vec<Connection>, usize)>,
    returned: Condvar,
}

/// It goes back when it is dropped, unless it has failed.
pub(super) struct Lent {
    pool: Arc<Pool>,
    connection: Option<Connection>,
}

impl Pool {
    pub(super) fn new(address: &Address, size: usize) -> Arc<Self> {
        let (state, returned) = Default::default();
        Arc::new(Self { address: address.clone(), size, state, returned })
    }

    /// The second value tells whether it had been idle, and so may have broken unnoticed.
    pub(super) fn lend(self: &Arc<Self>, patience: Duration) -> Result<(Lent, bool), StoreError> {
        let (mut state, deadline) = (self.state.lock(), Instant::now() + patience);
        let is_full = |(_, out): &mut (_, usize)| *out == self.size;
        if self.returned.wait_while_until(&mut state, is_full, deadline).timed_out() {
            return Err(StoreError::Backend("all connections to PostgreSQL are busy".into()));
        }
        state.1 += 1;
        let mut lent = Lent { pool: self.clone(), connection: state.0.pop() };
        drop(state);
        let was_idle = lent.connection.is_some();
        if !was_idle {
            lent.connection = Some(Connection::open(&self.address, patience)?);
        }
        lent.patience = patience;
        Ok((lent, was_idle))
    }

    /// `work` must do no harm if it is done twice.
    pub(super) fn using<T>(
        self: &Arc<Self>,
        patience: Duration,
        work: impl Fn(Lent) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let (connection, was_idle) = self.lend(patience)?;
        match work(connection) {
            Err(_) if was_idle => work(self.lend(patience)?.0),
            result => result,
        }
    }

    pub(super) fn close_idle(&self) {
        self.state.lock().0.clear();
    }
}

impl Deref for Lent {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("it is there until the drop")
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut Connection {
        self.connection.as_mut().expect("it is there until the drop")
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let (idle, out) = &mut *self.pool.state.lock();
        match self.connection.take().filter(|connection| connection.runtime.is_some()) {
            Some(connection) => idle.push(connection),
            // What broke one has most likely broken all.
            None => idle.clear(),
        }
        *out -= 1;
        self.pool.returned.notify_one();
    }
}
