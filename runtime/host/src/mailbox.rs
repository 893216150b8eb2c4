//! The way into the driver's thread.

use std::sync::{Arc, mpsc};

use tickcell_model::{Name, Refusal, Timestamp};
use tokio::sync::oneshot;

use crate::{
    driver::{Driver, Ended, Loan, Mode, Tenancy},
    resident::Resident,
};

/// Does its work, and returns what to do once that is on disk. Dropping either one tells the
/// caller that the outcome is unknown.
pub(crate) type Work<On> = Box<dyn FnOnce(&mut On, Timestamp) -> Reply + Send>;
pub(crate) type Reply = Box<dyn FnOnce() + Send>;

pub(crate) struct Command {
    pub(crate) work: Work<Tenancy>,
    pub(crate) effort: Effort,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    Light,
    /// It may take as long as the tenant is large, so other tenants must not wait for it.
    Heavy,
}

pub(crate) enum Input {
    Command(Arc<Resident>, Command),
    /// Adds or removes a tenant.
    Control(Work<Driver>),
    Ended(Arc<Resident>, Box<Ended>),
    Returned(Box<Loan>),
    /// Hand over tenants until there are only so many.
    KeepOnly(usize),
    /// Their leases are lost.
    Evict(Vec<Name>, oneshot::Sender<()>),
    /// Something that it waits for may have changed.
    Wake,
    Enter(Mode),
    AskMode(oneshot::Sender<Mode>),
    /// Start no more runs, and drop this when all have their outcomes stored.
    Drain(oneshot::Sender<()>),
    CutOff,
    Exit,
}

#[derive(Clone)]
pub(crate) struct Mailbox(mpsc::Sender<Input>);

impl Mailbox {
    pub(crate) fn new() -> (Self, mpsc::Receiver<Input>) {
        let (inputs, receiver) = mpsc::channel();
        (Self(inputs), receiver)
    }

    /// Returns whether the driver is still there.
    pub(crate) fn send(&self, input: Input) -> bool {
        self.0.send(input).is_ok()
    }

    /// Has the driver do `work`, and returns its answer once all that it saw or did is on disk.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        tenant: &Arc<Resident>,
        effort: Effort,
        work: impl FnOnce(&mut Tenancy, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let place = tenant.command_places.clone().acquire_owned().await;
        let work = move |tenancy: &mut Tenancy, now| {
            drop(place);
            work(tenancy, now)
        };
        self.answer(work, |work| Input::Command(tenant.clone(), Command { work, effort })).await
    }

    pub(crate) async fn control<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Driver, Timestamp) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.answer(work, Input::Control).await
    }

    async fn answer<On, T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut On, Timestamp) -> Result<T, Refusal> + Send + 'static,
        wrap: impl FnOnce(Work<On>) -> Input,
    ) -> Result<T, Refusal> {
        let (sender, answer) = oneshot::channel();
        self.send(wrap(Box::new(move |on, now| {
            let answer = work(on, now);
            Box::new(move || drop(sender.send(answer)))
        })));
        answer.await.map_err(|_| unknown_outcome())?
    }
}

pub(crate) fn unavailable(why: impl ToString) -> Refusal {
    Refusal::Unavailable(why.to_string())
}

pub(crate) fn unknown_outcome() -> Refusal {
    Refusal::Unavailable(
        "the scheduler is shutting down or cannot use its store, so it is unknown whether this \
         took effect; see the server's log"
            .into(),
    )
}
