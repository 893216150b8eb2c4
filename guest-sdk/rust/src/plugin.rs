use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::{Admin, Event, Level, Result, Run, Scheduler, bindings::tickcell::job::report};

/// Code that a server loads from its config, to follow its life cycle and its events, and to veto
/// runs.
///
/// ```no_run
/// use tickcell_sdk::{Host, Plugin, Result, Run, Value};
///
/// struct NoReports;
///
/// #[tickcell_sdk::plugin]
/// impl Plugin for NoReports {
///     type Config = Value;
///
///     fn initialize(_: &Host, _: Value) -> Result<Self> {
///         Ok(Self)
///     }
///
///     fn veto(&mut self, _: &Host, run: &Run) -> Result<Option<String>> {
///         Ok(run.job.starts_with("reports/").then(|| "reports are off today".into()))
///     }
/// }
/// ```
///
/// One value gets all calls, one at a time. After a panic or any other trap it is gone, and a new
/// one is initialized, but not started.
pub trait Plugin: Sized + 'static {
    /// What its `config` table in the server's config is read as.
    type Config: DeserializeOwned;

    /// The kinds of event that it is told of, such as `run_finished`. `None` means all.
    const EVENTS: Option<&[&str]> = None;

    /// Without this, runs do not wait for it.
    const VETOES: bool = true;

    /// Checks whatever it needs, and changes nothing. An error stops the server from starting.
    fn initialize(host: &Host, config: Self::Config) -> Result<Self>;

    /// Called before anything fires. An error stops the server from starting.
    fn start(&mut self, _host: &Host) -> Result {
        Ok(())
    }

    /// An error is logged, and changes nothing.
    fn on_event(&mut self, _host: &Host, _event: &Event) -> Result {
        Ok(())
    }

    /// The reason why a run must not start, if there is one. An error fails the run.
    fn veto(&mut self, _host: &Host, _run: &Run) -> Result<Option<String>> {
        Ok(None)
    }

    /// Called after the last run and the last event.
    fn shut_down(&mut self, _host: &Host) -> Result {
        Ok(())
    }
}

/// A plugin's way to its server.
pub struct Host(pub(crate) ());

impl Host {
    /// Writes to the server's log, as printing does.
    pub fn log(&self, level: Level, message: impl Display) {
        report::log(level, &message.to_string());
    }

    pub fn scheduler(&self) -> Scheduler {
        Scheduler(())
    }

    pub fn admin(&self) -> Admin {
        Admin(())
    }
}
