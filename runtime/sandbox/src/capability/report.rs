use tickcell_model::{Level, RunProgress, RunReport};

use crate::{bindings::report, state::GuestState};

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
        let message = self.log.mask().shorten(&message, RunProgress::MAX_MESSAGE_BYTES);
        self.log.set_progress(RunProgress { done, total, message });
    }

    fn explain_trap(&mut self, message: String) {
        // Half is left for the stack.
        self.trap_explanation =
            Some(self.log.mask().shorten(&message, RunReport::MAX_ERROR_BYTES / 2));
    }
}
