use std::collections::BTreeSet;

use tickcell_model::Key;

/// An ordered set for each job. They share one tree, because most hold a single item, and a tree
/// each would take ten times the memory.
#[derive(Clone)]
pub(crate) struct PerJob<T>(BTreeSet<(Key, Option<T>)>);

impl<T: Ord> PerJob<T> {
    pub(crate) fn insert(&mut self, job: &Key, item: T) {
        self.0.insert((job.clone(), Some(item)));
    }

    pub(crate) fn remove(&mut self, job: &Key, item: T) {
        self.0.remove(&(job.clone(), Some(item)));
    }

    pub(crate) fn of(&self, job: &Key) -> impl Iterator<Item = &T> {
        self.after(job, None)
    }

    pub(crate) fn after(&self, job: &Key, item: Option<T>) -> impl Iterator<Item = &T> {
        use std::ops::Bound::{Excluded, Unbounded};
        let rest = self.0.range((Excluded((job.clone(), item)), Unbounded));
        rest.take_while(move |(owner, _)| owner == job).filter_map(|(_, item)| item.as_ref())
    }
}

impl<T> Default for PerJob<T> {
    fn default() -> Self {
        Self(BTreeSet::new())
    }
}
