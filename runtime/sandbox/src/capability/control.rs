use crate::{bindings::control::Host, state::GuestState};

impl Host for GuestState {
    fn stop_requested(&mut self) -> bool {
        self.saw_stop |= self.live.poll_for_stop();
        self.saw_stop
    }
}
