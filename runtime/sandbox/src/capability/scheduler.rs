use crate::{
    bindings::{
        scheduler::{Host, LiveRun},
        types::{Entries, Error},
    },
    state::GuestState,
};

fn denied<T>() -> Result<T, Error> {
    Err(Error::Denied("this job is not granted calls to its scheduler".into()))
}

impl Host for GuestState {
    fn live_runs(&mut self) -> Result<Vec<LiveRun>, Error> {
        denied()
    }

    fn fire(&mut self, _: String, _: Entries) -> Result<String, Error> {
        denied()
    }

    fn schedule_once(
        &mut self,
        _: String,
        _: i64,
        _: Option<String>,
        _: Entries,
    ) -> Result<String, Error> {
        denied()
    }
}
