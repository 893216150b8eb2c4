//! Time slices. A guest gives way whenever the engine's epoch advances, be it in a loop of its
//! own, in a start function, or between host calls that burn next to no fuel.

use std::{
    future::poll_fn,
    io,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::{Engine, Store, UpdateDeadline};

const SLICE: Duration = Duration::from_millis(1);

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

    pub(crate) fn prepare<T>(store: &mut Store<T>) {
        // The first tick may be about to come, and a short run should not queue twice.
        store.set_epoch_deadline(2);
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
    }

    pub(crate) async fn in_slices<T>(&self, guest: impl Future<Output = T>) -> T {
        let mut guest = pin!(guest);
        poll_fn(|context| {
            if self.computing.fetch_add(1, Ordering::SeqCst) == 0 {
                self.ticker.unpark();
            }
            let poll = guest.as_mut().poll(context);
            self.computing.fetch_sub(1, Ordering::SeqCst);
            poll
        })
        .await
    }
}

impl Drop for Slicer {
    fn drop(&mut self) {
        // The ticker ends when it finds the count gone.
        self.computing = Arc::default();
        self.ticker.unpark();
    }
}
