//! Who is using a tenant, so that it moves to another node only between requests.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct Door {
    state: Arc<Mutex<State>>,
    has_left: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    is_closed: bool,
    visits: usize,
}

/// While it lasts, its tenant is not handed over.
#[derive(Default)]
pub struct Visit(Option<Arc<Mutex<State>>>);

impl Door {
    /// `None` while it is closed.
    pub(crate) fn enter(&self) -> Option<Visit> {
        let mut state = self.state.lock();
        (!state.is_closed).then(|| {
            state.visits += 1;
            Visit(Some(self.state.clone()))
        })
    }

    pub(crate) fn visits(&self) -> usize {
        self.state.lock().visits
    }

    pub(crate) fn set_open(&self, is_open: bool) {
        self.state.lock().is_closed = !is_open;
    }

    /// The tenant is with another node. If it comes back, it has a new door.
    pub(crate) fn leave(&self) {
        self.set_open(false);
        self.has_left.send_replace(true);
    }

    pub(crate) fn has_left(&self) -> bool {
        *self.has_left.borrow()
    }

    pub(crate) async fn left(&self) {
        self.has_left.subscribe().wait_for(|has_left| *has_left).await.ok();
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.iter().for_each(|state| state.lock().visits -= 1);
    }
}
