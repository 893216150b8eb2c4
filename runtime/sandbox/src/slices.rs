//! Time slices. A guest gives way whenever the engine's epoch advances, be it in a loop of its
//! own, in a start function, or between host calls that burn next to no fuel.

use std::{
    cell::Cell,
    future::poll_fn,
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::Poll,
    thread::{self, Thread},
    time::Duration,
};

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::{Engine, Store, UpdateDeadline};

use crate::GuestState;

const SLICE: Duration = Duration::from_millis(1);
/// For this many slices, a run stays ahead of its tenant's newer ones. Otherwise a burst of runs that
/// need two slices each would all begin before any had ended, each in a cold slot of the pool.
const HEAD_START: u32 = 5;

thread_local! {
    /// Whether the slice that has just ended on this thread was used up.
    static WAS_USED_UP: Cell<bool> = const { Cell::new(false) };
}

/// Advances the epoch, but only while some guest is on a processor.
pub(crate) struct Slicer {
    computing: Arc<AtomicUsize>,
    ticker: Thread,
}

impl Slicer {
    pub(crate) fn new(engine: Engine) -> io::Result<Self> {
        let computing = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&computing);
        let ticker = thread::Builder::new().name("tickcell-slices".into()).spawn(move || {
            while let Some(count) = watched.upgrade().map(|count| count.load(Ordering::SeqCst)) {
                if count == 0 {
                    thread::park();
                } else {
                    thread::sleep(SLICE);
                    engine.increment_epoch();
                }
            }
        })?;
        Ok(Self { computing, ticker: ticker.thread().clone() })
    }

    pub(crate) fn prepare<T>(store: &mut Store<GuestState<T>>) {
        // The first tick may be about to come, and a short run should not queue twice.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(|store| {
            if let Some(live) = store.data().memory.live() {
                let used = store.data().limits.fuel.0.saturating_sub(store.get_fuel()?);
                live.fuel_used.store(used, Ordering::Relaxed);
            }
            // Some thread that has just woken may be waiting for this processor.
            thread::yield_now();
            WAS_USED_UP.set(true);
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
    }

    /// `turns` is the turn for the first slice, and the gate to pass for each later one.
    pub(crate) async fn in_slices<T>(
        &self,
        turns: Option<(Turn<'_>, &Gate)>,
        mut guest: Pin<&mut impl Future<Output = T>>,
    ) -> T {
        let (turn, gate) = turns.unzip();
        let (mut turn, mut head_start) = (turn.flatten(), HEAD_START);
        loop {
            let slice = poll_fn(|context| {
                if self.computing.fetch_add(1, Ordering::SeqCst) == 0 {
                    self.ticker.unpark();
                }
                let poll = guest.as_mut().poll(context);
                self.computing.fetch_sub(1, Ordering::SeqCst);
                Poll::Ready(poll)
            });
            if let Poll::Ready(ending) = slice.await {
                return ending;
            }
            head_start = if WAS_USED_UP.take() { head_start.saturating_sub(1) } else { 0 };
            if head_start == 0 {
                drop(turn);
                until_woken().await;
                turn = Gate::pass(gate).await;
            } else if turn.is_some() {
                // It keeps its turn, and gives way only to other tenants.
                until_woken().await;
            }
        }
    }
}

/// Waits until whatever the guest waits for wakes this task.
async fn until_woken() {
    let mut is_woken = false;
    poll_fn(
        |_| if std::mem::replace(&mut is_woken, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

/// Lets only so many of a tenant's guests queue for a processor. The runtime takes its queue in
/// order, so tenants then take turns, however many guests each has.
pub(crate) struct Gate {
    turns: Semaphore,
    width: usize,
}

pub(crate) type Turn<'a> = Option<SemaphorePermit<'a>>;

impl Gate {
    pub(crate) fn new(width: usize) -> Self {
        Self { turns: Semaphore::new(width), width }
    }

    pub(crate) async fn pass(gate: Option<&Self>) -> Turn<'_> {
        let Self { turns, width } = gate?;
        let turn = turns.acquire().await.ok();
        // A task that another has woken would run next, and the tenant would keep the processor.
        if turns.available_permits() + 1 < *width || *width == 1 {
            tokio::task::yield_now().await;
        }
        turn
    }
}

impl Drop for Slicer {
    fn drop(&mut self) {
        // The ticker ends when it finds the count gone.
        self.computing = Arc::default();
        self.ticker.unpark();
    }
}
