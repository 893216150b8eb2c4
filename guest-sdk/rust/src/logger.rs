//! Sends what the `log` crate's macros are given to the run's log.

use log::{LevelFilter, Log, Metadata, Record};

use crate::{Level, host::report};

struct RunLog;

/// A job can still lower or raise the level, with `log::set_max_level`.
pub(crate) fn install() {
    if log::set_logger(&RunLog).is_ok() {
        log::set_max_level(LevelFilter::Info);
    }
}

impl Log for RunLog {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let level = match record.level() {
            log::Level::Trace => Level::Trace,
            log::Level::Debug => Level::Debug,
            log::Level::Info => Level::Info,
            log::Level::Warn => Level::Warn,
            log::Level::Error => Level::Error,
        };
        report::log(level, &record.args().to_string());
    }

    fn flush(&self) {}
}
