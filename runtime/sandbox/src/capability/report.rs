use tickcell_model::{Level, RunProgress};

use crate::{bindings::report, ending::MAX_ERROR_BYTES, state::GuestState};

const MAX_PROGRESS_BYTES: usize = 500;

impl<Task> report::Host for GuestState<Task> {
    fn log(&mut self, level: report::Level, message: String) {
        let level = match level {
            report::Level::Trace => Level::Trace,
            report::Level::Debug => Level::Debug,
            report::Level::Info => Level::Info,
            report::Level::Warn => Level::Warn,
            report::Level::Error => Level::Error,
        };
        self.log.log(level, &message);
    }

    fn progress(&mut self, done: u64, total: Option<u64>, message: String) {
        let message = self.log.mask().shorten(&message, MAX_PROGRESS_BYTES);
        self.log.set_progress(RunProgress { done, total, message });
    }

    fn explain_trap(&mut self, message: String) {
        // Half is left for the stack.
        self.trap_explanation = Some(self.log.mask().shorten(&message, MAX_ERROR_BYTES / 2));
    }
}
