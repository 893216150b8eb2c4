//! The one source of chance.

use std::{ops::RangeInclusive, time::Duration};

pub(crate) struct Dice(fastrand::Rng);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub(crate) fn number(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.0.u64(range)
    }

    pub(crate) fn one_in(&mut self, count: u64) -> bool {
        self.0.u64(..count) == 0
    }

    pub(crate) fn maybe<T>(&mut self, one_in: u64, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(one_in).then(|| make(self))
    }

    pub(crate) fn any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        self.0.choice(Vec::from_iter(items))
    }

    pub(crate) fn pick<T, const N: usize>(&mut self, items: [T; N]) -> T {
        self.any(items).unwrap()
    }

    pub(crate) fn weighted<T: Copy>(&mut self, items: &[(T, u64)]) -> T {
        let mut left = self.0.u64(..items.iter().map(|(_, weight)| weight).sum::<u64>());
        let mut is_drawn = |weight| left.checked_sub(weight).map(|rest| left = rest).is_none();
        items.iter().find(|(_, weight)| is_drawn(*weight)).unwrap().0
    }

    /// Whole seconds, so that things often fall on the same instant.
    pub(crate) fn seconds(&mut self, range: RangeInclusive<u64>) -> Duration {
        Duration::from_secs(self.number(range))
    }
}
