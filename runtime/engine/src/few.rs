use std::{
    collections::BTreeSet,
    ops::Bound::{Excluded, Unbounded},
};

/// As many as one node of a tree has room for.
const MAX_LISTED: usize = 11;

/// An ordered set that takes little memory for the one or two items that most of a job's hold.
#[derive(Clone)]
pub(crate) enum Few<T> {
    One(T),
    Listed(Vec<T>),
    Many(BTreeSet<T>),
}

impl<T: Ord> Few<T> {
    pub(crate) fn insert(&mut self, item: T) {
        let mut items = match std::mem::take(self) {
            Self::Listed(items) if items.is_empty() => return *self = Self::One(item),
            Self::Listed(items) => items,
            Self::One(other) => vec![other],
            Self::Many(mut items) => {
                items.insert(item);
                return *self = Self::Many(items);
            }
        };
        if let Err(index) = items.binary_search(&item) {
            items.reserve_exact(1);
            items.insert(index, item);
        }
        *self = match items.len() {
            ..=MAX_LISTED => Self::Listed(items),
            _ => Self::Many(items.into_iter().collect()),
        };
    }

    pub(crate) fn remove(&mut self, item: &T) {
        match self {
            Self::One(only) if only != item => {}
            Self::One(_) => *self = Self::default(),
            Self::Listed(items) => items.retain(|other| other != item),
            Self::Many(items) => drop(items.take(item)),
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Many(items) => items.len(),
            _ => self.listed().len(),
        }
    }

    pub(crate) fn first(&self) -> Option<&T> {
        match self {
            Self::Many(items) => items.first(),
            _ => self.listed().first(),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.after(None)
    }

    pub(crate) fn after(&self, cursor: Option<&T>) -> impl Iterator<Item = &T> + use<'_, T> {
        let listed = &self.listed()[self.listed().partition_point(|item| Some(item) <= cursor)..];
        let many = match self {
            Self::Many(items) => Some(items.range((cursor.map_or(Unbounded, Excluded), Unbounded))),
            _ => None,
        };
        listed.iter().chain(many.into_iter().flatten())
    }

    fn listed(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Listed(items) => items,
            Self::Many(_) => &[],
        }
    }
}

impl<T> Default for Few<T> {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_tree_at_any_size() {
        let mut random = fastrand::Rng::with_seed(1);
        for values in 1..40 {
            let (mut few, mut tree) = (Few::default(), BTreeSet::new());
            for _ in 0..200 {
                let item = random.u8(..values);
                if random.bool() {
                    few.insert(item);
                    tree.insert(item);
                } else {
                    few.remove(&item);
                    tree.remove(&item);
                }
                assert_eq!((few.len(), few.first()), (tree.len(), tree.first()));
                assert!(few.iter().eq(&tree) && few.after(Some(&item)).eq(tree.range(item + 1..)));
            }
        }
    }
}
