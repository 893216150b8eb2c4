use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tickcell_model::{Fuel, Level, LogLine, RunProgress, RunReport, Size, Stop, Timestamp};
use tokio::sync::Notify;

use crate::{
    RunHost,
    log::{Log, LogSink},
    mask::Mask,
};

/// How long a job that polls for an interrupt has to return.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// What is shared between a run and those who watch it or want it to stop.
pub struct LiveRun {
    pub(crate) host: Arc<dyn RunHost>,
    pub(crate) log: Mutex<Log>,
    progress: Mutex<Option<RunProgress>>,
    pub(crate) started_at: Mutex<Option<Timestamp>>,
    pub(crate) fuel_used: AtomicU64,
    pub(crate) memory_used: AtomicU64,
    stop: Mutex<Option<Stop>>,
    stop_changed: Notify,
    polls_for_stop: AtomicBool,
}

impl LiveRun {
    pub fn new(host: Arc<dyn RunHost>) -> Self {
        Self {
            host,
            log: Mutex::default(),
            progress: Mutex::default(),
            started_at: Mutex::default(),
            fuel_used: AtomicU64::new(0),
            memory_used: AtomicU64::new(0),
            stop: Mutex::default(),
            stop_changed: Notify::new(),
            polls_for_stop: AtomicBool::new(false),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.host.now()
    }

    /// When the guest started, if it has.
    pub fn started_at(&self) -> Option<Timestamp> {
        *self.started_at.lock()
    }

    /// Its memory, and its fuel as of the end of its last slice.
    pub fn used(&self) -> (Fuel, Size) {
        (
            Fuel(self.fuel_used.load(Ordering::Relaxed)),
            Size(self.memory_used.load(Ordering::Relaxed)),
        )
    }

    pub fn progress(&self) -> Option<RunProgress> {
        self.progress.lock().clone()
    }

    /// The log's lines after the one numbered `after`.
    pub fn log_lines(&self, after: u64) -> Vec<LogLine> {
        self.log.lock().lines(after)
    }

    pub fn stop(&self, why: Stop) {
        let mut stop = self.stop.lock();
        *stop = (*stop).max(Some(why));
        self.stop_changed.notify_waiters();
    }

    /// Resolves when the guest must be stopped, whatever it is doing.
    pub async fn must_stop(&self) -> Stop {
        let why = self.stop_beyond(None).await;
        if why == Stop::Interrupt && self.polls_for_stop.load(Ordering::Relaxed) {
            Box::pin(tokio::time::timeout(STOP_GRACE, self.stop_beyond(Some(why)))).await.ok();
        }
        why
    }

    /// The report of a run that was stopped before its guest could start.
    pub fn stopped(&self, why: Stop) -> RunReport {
        let (outcome, error) = crate::ending::stopped(why);
        RunReport::new(outcome, Some(error), self.now())
    }

    pub(crate) fn stop_so_far(&self) -> Option<Stop> {
        *self.stop.lock()
    }

    /// The guest's own question, which earns it the grace time.
    pub(crate) fn poll_for_stop(&self) -> bool {
        self.polls_for_stop.store(true, Ordering::Relaxed);
        self.stop_so_far() == Some(Stop::Interrupt)
    }

    async fn stop_beyond(&self, known: Option<Stop>) -> Stop {
        loop {
            let changed = self.stop_changed.notified();
            if let Some(stop) = self.stop_so_far().filter(|stop| Some(*stop) > known) {
                return stop;
            }
            changed.await;
        }
    }
}

impl LogSink for LiveRun {
    fn write(&self, level: Level, bytes: &[u8]) {
        self.log.lock().write(level, bytes, self.now());
    }

    fn mask(&self) -> Mask {
        self.log.lock().mask.clone()
    }

    fn set_progress(&self, progress: RunProgress) {
        *self.progress.lock() = Some(progress);
    }
}
