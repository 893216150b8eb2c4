use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tickcell_model::{
    Fuel, Level, LogLine, RunProgress, RunReport, Size, Stop, Timestamp, worker::Glimpse,
};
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
    worker: Mutex<Option<Arc<str>>>,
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
            worker: Mutex::default(),
            stop: Mutex::default(),
            stop_changed: Notify::new(),
            polls_for_stop: AtomicBool::new(false),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.host.now()
    }

    pub fn host(&self) -> &Arc<dyn RunHost> {
        &self.host
    }

    pub fn glimpse(&self) -> Glimpse {
        Glimpse {
            started_at: *self.started_at.lock(),
            progress: self.progress(),
            fuel: Fuel(self.fuel_used.load(Ordering::Relaxed)),
            memory: Size(self.memory_used.load(Ordering::Relaxed)),
        }
    }

    /// For a run that takes place elsewhere.
    pub fn mirror(&self, Glimpse { started_at, progress, fuel, memory }: Glimpse) {
        (*self.started_at.lock(), *self.progress.lock()) = (started_at, progress);
        self.fuel_used.store(fuel.0, Ordering::Relaxed);
        self.memory_used.store(memory.0, Ordering::Relaxed);
    }

    /// Adds to the log of such a run.
    pub fn mirror_line(&self, level: Level, text: &str, at: Timestamp) {
        self.log.lock().write(level, format!("{text}\n").as_bytes(), at);
    }

    /// `None` unless it is with one.
    pub fn worker(&self) -> Option<Arc<str>> {
        self.worker.lock().clone()
    }

    pub fn set_worker(&self, worker: Option<Arc<str>>) {
        *self.worker.lock() = worker;
    }

    pub(crate) fn progress(&self) -> Option<RunProgress> {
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

    /// Resolves when it is told to stop more urgently than is `known`.
    pub async fn stop_beyond(&self, known: Option<Stop>) -> Stop {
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
