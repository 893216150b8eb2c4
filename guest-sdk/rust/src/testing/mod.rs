//! Runs a job natively, in a unit test, with no Wasm and no server.
//!
//! ```
//! use tickcell_sdk::{Error, Job, Result, json, testing::TestHost};
//!
//! fn count(job: &Job) -> Result<u64> {
//!     let count = job.data().require::<u64>("count")? + 1;
//!     job.data().set("count", count)?;
//!     log::warn!("at {count}");
//!     if count > 2 { Err(Error::new("too many")) } else { Ok(count) }
//! }
//!
//! let mut host = TestHost::with_data(json!({ "count": 1 }));
//! assert_eq!(host.run(count).unwrap(), 2);
//! assert!(host.run(count).is_err());
//! // As on a server, a run that fails changes nothing.
//! assert_eq!(host.data["count"], 2);
//! assert_eq!(host.log[1].1, "at 3");
//! ```

pub(crate) mod calls;

use std::{cell::RefCell, collections::BTreeMap, time::SystemTime};

use serde_json::Map;

use crate::{
    Context, Error, Job, Level, LiveRun, Parent, Result, Value,
    http::{Request, Response},
};

type Responder = Box<dyn FnMut(Request<Vec<u8>>) -> Response<Vec<u8>>>;

/// Set what a run is to see, [`run`](Self::run) it, and look at what it did. No limit or grant is
/// enforced.
#[non_exhaustive]
pub struct TestHost {
    /// As it is stored: after a success, or at a checkpoint.
    pub data: Map<String, Value>,
    pub context: Context,
    pub parent: Option<Parent>,
    pub tenant_context: Map<String, Value>,
    /// For [`Job::secret`].
    pub secrets: BTreeMap<String, String>,
    pub stop_requested: bool,
    pub live_runs: Vec<LiveRun>,
    /// What was logged with a level. What is printed goes to the test's own output.
    pub log: Vec<(Level, String)>,
    /// The last that was reported: done, total and message.
    pub progress: Option<(u64, Option<u64>, String)>,
    /// The firings and the one-shots that were asked of the scheduler.
    pub requested: Vec<Requested>,
    responder: Option<Responder>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requested {
    pub job: String,
    /// `None` is now.
    pub at: Option<SystemTime>,
    pub name: Option<String>,
    pub data: Value,
}

/// A host during a run, with the job data as that run sees it.
struct Running {
    host: TestHost,
    data: Map<String, Value>,
}

thread_local! {
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
}

impl Default for TestHost {
    fn default() -> Self {
        #[expect(clippy::disallowed_methods, reason = "a job sees the real clock")]
        let now = SystemTime::now();
        let context = Context {
            job: "DEFAULT/test".into(),
            description: String::new(),
            trigger: None,
            firing_id: "1".into(),
            run_id: "1".into(),
            attempt: 1,
            refire_count: 0,
            recovering: false,
            scheduled_at: now,
            started_at: now,
            previous_fire: None,
            next_fire: None,
            shard_index: 0,
            shard_count: 1,
        };
        let (data, parent, tenant_context, secrets, stop_requested) = Default::default();
        let (live_runs, log, progress, requested, responder) = Default::default();
        Self {
            data,
            context,
            parent,
            tenant_context,
            secrets,
            stop_requested,
            live_runs,
            log,
            progress,
            requested,
            responder,
        }
    }
}

impl TestHost {
    /// # Panics
    ///
    /// If `data` is not an object.
    pub fn with_data(data: Value) -> Self {
        let Value::Object(data) = data else { panic!("job data is a JSON object") };
        Self { data, ..Self::default() }
    }

    /// Answers the job's HTTP requests. Without this, each one fails.
    pub fn on_http(
        &mut self,
        responder: impl FnMut(Request<Vec<u8>>) -> Response<Vec<u8>> + 'static,
    ) {
        self.responder = Some(Box::new(responder));
    }

    /// The job's calls must come from this thread.
    pub fn run<T, E: Into<Error>>(&mut self, job: impl FnOnce(&Job) -> Result<T, E>) -> Result<T> {
        crate::logger::install();
        RUNNING.set(Some(Running { data: self.data.clone(), host: std::mem::take(self) }));
        let result = job(&Job(())).map_err(Into::into);
        if let Some(Running { host, data }) = RUNNING.take() {
            *self = host;
            if result.is_ok() && !self.stop_requested {
                self.data = data;
            }
        }
        result
    }
}
