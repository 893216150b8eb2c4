use crate::{bindings::control::Host, state::GuestState};

impl Host for GuestState {
    fn stop_requested(&mut self) -> bool {
        self.task.saw_stop |= self.task.live.poll_for_stop();
        self.task.saw_stop
    }
}
