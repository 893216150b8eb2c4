use std::{
    collections::BTreeSet,
    ops::Bound::{Excluded, Unbounded},
};

/// An ordered set that allocates nothing for a single item, which is what most of a job's hold.
#[derive(Clone, Default)]
pub(crate) enum Few<T> {
    #[default]
    None,
    One(T),
    Many(BTreeSet<T>),
}

impl<T: Ord> Few<T> {
    pub(crate) fn insert(&mut self, item: T) {
        *self = match std::mem::take(self) {
            Self::None => Self::One(item),
            Self::One(other) => Self::Many([other, item].into()),
            Self::Many(mut items) => {
                items.insert(item);
                Self::Many(items)
            }
        };
    }

    pub(crate) fn remove(&mut self, item: &T) {
        let is_empty = match self {
            Self::None => true,
            Self::One(only) => only == item,
            Self::Many(items) => items.remove(item) && items.is_empty(),
        };
        if is_empty {
            *self = Self::None;
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::None => 0,
            Self::One(_) => 1,
            Self::Many(items) => items.len(),
        }
    }

    pub(crate) fn first(&self) -> Option<&T> {
        match self {
            Self::None => None,
            Self::One(item) => Some(item),
            Self::Many(items) => items.first(),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.after(None)
    }

    pub(crate) fn after(&self, cursor: Option<&T>) -> impl Iterator<Item = &T> + use<'_, T> {
        let (one, many) = match self {
            Self::None => (None, None),
            Self::One(item) => (Some(item).filter(|item| Some(*item) > cursor), None),
            Self::Many(items) => {
                (None, Some(items.range((cursor.map_or(Unbounded, Excluded), Unbounded))))
            }
        };
        one.into_iter().chain(many.into_iter().flatten())
    }
}
