//! The way into the driver's thread.

use std::sync::{Arc, mpsc};

use tickcell_model::{Name, Refusal, Timestamp};
use tokio::sync::{Semaphore, oneshot};

use crate::driver::{Ended, Mode, Tenancy};

/// Past this, callers wait for a place. Reports need none, because `max_running` bounds them.
const MAX_QUEUED_COMMANDS: usize = 4096;

/// Does its work, and returns what to do once that is on disk. Dropping either one tells the
/// caller that the outcome is unknown.
pub(crate) type Command = Box<dyn FnOnce(&mut Tenancy, Timestamp) -> Reply + Send>;
pub(crate) type Reply = Box<dyn FnOnce() + Send>;

pub(crate) enum Input {
    Command(Name, Command),
    Ended(Box<Ended>),
    /// The clock was moved.
    Wake,
    Enter(Mode),
    AskMode(oneshot::Sender<Mode>),
    /// Start no more runs, and drop this when all have their outcomes stored.
    Drain(oneshot::Sender<()>),
    CutOff,
    Exit,
}

#[derive(Clone)]
pub(crate) struct Mailbox {
    inputs: mpsc::Sender<Input>,
    places: Arc<Semaphore>,
}

impl Mailbox {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Input>) {
        let (inputs, receiver) = mpsc::channel();
        (Self { inputs, places: Arc::new(Semaphore::new(MAX_QUEUED_COMMANDS)) }, receiver)
    }

    /// Returns whether the driver is still there.
    pub(crate) fn send(&self, input: Input) -> bool {
        self.inputs.send(input).is_ok()
    }

    /// Has the driver do `work`, and returns its answer once all that it saw or did is on disk.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        tenant: &Name,
        work: impl FnOnce(&mut Tenancy, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let place = self.places.clone().acquire_owned().await;
        let (sender, answer) = oneshot::channel();
        let command: Command = Box::new(move |tenancy, now| {
            drop(place);
            let answer = work(tenancy, now);
            Box::new(move || drop(sender.send(answer)))
        });
        self.send(Input::Command(tenant.clone(), command));
        answer.await.map_err(|_| unknown_outcome())?
    }
}

pub(crate) fn unknown_outcome() -> Refusal {
    Refusal::Unavailable(
        "the scheduler is shutting down or cannot use its store, so it is unknown whether this \
         took effect; see the server's log"
            .into(),
    )
}
