//! Jobs or triggers in the order of their keys.
//!
//! It is a list of short sorted lists. That takes a third of a B-tree's memory, because an entry
//! holds its own key and the lists have little room to spare. A search begins where the last one
//! ended, since a firing looks up one key again and again, and a burst goes from key to key.

use std::{cell::Cell, cmp::Ordering, collections::VecDeque, ops::Index};

use tickcell_model::Key;

/// Inserting moves half as many entries.
const MAX_LIST_LENGTH: usize = 64;
const SPARE_ROOM: usize = 8;

pub(crate) trait Keyed {
    fn key(&self) -> &Key;
}

/// A list, and an index in it.
type Place = (usize, usize);

#[derive(Clone)]
pub(crate) struct KeyMap<T> {
    /// None is empty.
    lists: VecDeque<Vec<T>>,
    len: usize,
    last_found: Cell<Place>,
}

impl<T: Keyed> KeyMap<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn contains_key(&self, key: &Key) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn get(&self, key: &Key) -> Option<&T> {
        self.find(key.as_str()).ok().map(|(list, index)| &self.lists[list][index])
    }

    /// Its key must stay as it is.
    pub(crate) fn get_mut(&mut self, key: &Key) -> Option<&mut T> {
        self.find(key.as_str()).ok().map(|(list, index)| &mut self.lists[list][index])
    }

    pub(crate) fn insert(&mut self, entry: T) {
        let (mut list, mut index) = match self.find(entry.key().as_str()) {
            Ok((list, index)) => return self.lists[list][index] = entry,
            Err(place) => place,
        };
        if self.lists.is_empty() {
            self.lists.push_back(Vec::new());
        } else if self.lists[list].len() == MAX_LIST_LENGTH {
            // Keys that come in order leave full lists behind.
            let is_last = (list + 1, index) == (self.lists.len(), MAX_LIST_LENGTH);
            let cut = if is_last { MAX_LIST_LENGTH } else { MAX_LIST_LENGTH / 2 };
            let mut later = self.lists[list].split_off(cut);
            later.reserve_exact(if is_last { MAX_LIST_LENGTH } else { 0 });
            self.lists[list].shrink_to_fit();
            self.lists.insert(list + 1, later);
            if index >= cut {
                (list, index) = (list + 1, index - cut);
            }
        }
        let entries = &mut self.lists[list];
        if entries.len() == entries.capacity() {
            entries.reserve_exact(SPARE_ROOM.min(entries.len() + 1));
        }
        entries.insert(index, entry);
        self.len += 1;
        self.last_found.set((list, index));
    }

    pub(crate) fn remove(&mut self, key: &Key) -> Option<T> {
        let (list, index) = self.find(key.as_str()).ok()?;
        let entries = &mut self.lists[list];
        let entry = entries.remove(index);
        if entries.is_empty() {
            self.lists.remove(list);
        } else if entries.len() < entries.capacity() / 4 {
            entries.shrink_to_fit();
        }
        self.len -= 1;
        Some(entry)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &T> {
        self.lists.iter().flatten()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.values().map(T::key)
    }

    /// Those whose keys are not less than `first`, which need not be a key.
    pub(crate) fn values_from<'a>(
        &'a self,
        first: &str,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let (list, index) = self.find(first).unwrap_or_else(|place| place);
        self.lists.range(list..).flatten().skip(index)
    }

    /// Where the key is, or else where it belongs.
    fn find(&self, key: &str) -> Result<Place, Place> {
        let found = self.find_near(key).unwrap_or_else(|| {
            let is_before = |list: &Vec<T>| list[0].key().as_str() <= key;
            let list = self.lists.partition_point(is_before).saturating_sub(1);
            let entries = self.lists.get(list).map_or(&[][..], Vec::as_slice);
            let index = entries.binary_search_by(|entry| entry.key().as_str().cmp(key));
            index.map(|index| (list, index)).map_err(|index| (list, index))
        });
        if let Ok(place) = found {
            self.last_found.set(place);
        }
        found
    }

    fn find_near(&self, key: &str) -> Option<Result<Place, Place>> {
        let compare =
            |(list, index): Place| Some(key.cmp(self.lists.get(list)?.get(index)?.key().as_str()));
        let last @ (list, index) = self.last_found.get();
        match compare(last)? {
            Ordering::Less => return None,
            Ordering::Equal => return Some(Ok(last)),
            Ordering::Greater => {}
        }
        let next =
            if index + 1 < self.lists[list].len() { (list, index + 1) } else { (list + 1, 0) };
        match compare(next) {
            Some(Ordering::Greater) => None,
            Some(Ordering::Equal) => Some(Ok(next)),
            Some(Ordering::Less) | None => Some(Err((list, index + 1))),
        }
    }
}

impl<T: Keyed> Index<&Key> for KeyMap<T> {
    type Output = T;

    fn index(&self, key: &Key) -> &T {
        self.get(key).expect("the indices name only what exists")
    }
}

impl<T> Default for KeyMap<T> {
    fn default() -> Self {
        Self { lists: VecDeque::new(), len: 0, last_found: Cell::default() }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    impl Keyed for Key {
        fn key(&self) -> &Key {
            self
        }
    }

    #[test]
    fn it_agrees_with_a_tree_whether_keys_come_in_order_or_at_random() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut tree, mut number) = (KeyMap::default(), BTreeSet::new(), 0);
        for step in 0..40_000 {
            number = if step / 500 % 2 == 0 { (number + 1) % 2000 } else { random.u32(..2000) };
            let key: Key = format!("{number:04}").parse().unwrap();
            if random.usize(..100) < [100, 60, 0, 30][step / 5000 % 4] {
                map.insert(key.clone());
                tree.insert(key.clone());
            } else {
                assert_eq!(map.remove(&key), tree.take(&key));
            }
            assert_eq!((map.get(&key), map.len()), (tree.get(&key), tree.len()));
            assert!(map.values_from(key.as_str()).take(2).eq(tree.range(key..).take(2)));
        }
        assert!(map.keys().eq(&tree));
    }
}
