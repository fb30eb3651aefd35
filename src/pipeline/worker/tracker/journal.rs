//! The changes of one partition's keys that its local store does not have yet.

use std::borrow::Borrow;
use std::collections::{HashSet, VecDeque};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use foldhash::fast::RandomState;

use crate::state::StateChange;

/// The bytes that a change takes beside its key and its state.
const OVERHEAD: usize = 96;

/// A key's new state. Two changes are equal if their keys are.
#[derive(Clone)]
pub(super) struct Change {
    /// The key, and then the state. An empty state forgets the key.
    bytes: Rc<[u8]>,
    key_length: usize,
}

impl Change {
    #[inline]
    pub(super) fn new(key_and_state: &[u8], key_length: usize) -> Self {
        Self {
            bytes: key_and_state.into(),
            key_length,
        }
    }

    #[inline]
    pub(super) fn parts(&self) -> StateChange<'_> {
        let (key, state) = self.bytes.split_at(self.key_length);
        (key, Some(state).filter(|state| !state.is_empty()))
    }

    fn size(&self) -> usize {
        self.bytes.len() + OVERHEAD
    }
}

impl Borrow<[u8]> for Change {
    #[inline]
    fn borrow(&self) -> &[u8] {
        &self.bytes[..self.key_length]
    }
}

impl Hash for Change {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.parts().0.hash(hasher);
    }
}

impl PartialEq for Change {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.parts().0 == other.parts().0
    }
}

impl Eq for Change {}

#[derive(Default)]
pub(super) struct Journal {
    /// Each key's newest change.
    latest: HashSet<Change, RandomState>,
    /// The changes that are in no batch yet, each with the offset of its record.
    unsent: VecDeque<(i64, Change)>,
    pub bytes: usize,
}

impl Journal {
    /// `None` if the journal does not have the key, and `Some(None)` if it is to be forgotten.
    #[inline]
    pub(super) fn get(&self, key: &[u8]) -> Option<Option<&[u8]>> {
        Some(self.latest.get(key)?.parts().1)
    }

    #[inline]
    pub(super) fn push(&mut self, offset: i64, change: Change) {
        self.bytes += change.size();
        self.latest.replace(change.clone());
        self.unsent.push_back((offset, change));
    }

    /// The offset of the first change that is in no batch.
    pub(super) fn first_unsent(&self) -> Option<i64> {
        self.unsent.front().map(|(offset, _)| *offset)
    }

    /// Takes the last change of each key among the records before `offset`.
    pub(super) fn take_before(&mut self, offset: i64) -> Vec<Change> {
        let count = self.unsent.partition_point(|(at, _)| *at < offset);
        let changes = self.unsent.drain(..count).map(|(_, change)| change);
        let changes = Vec::from_iter(changes);
        self.coalesce(changes)
    }

    /// Keeps only the last change of each key, in their order.
    pub(super) fn coalesce(&mut self, mut changes: Vec<Change>) -> Vec<Change> {
        let mut seen = HashSet::with_capacity_and_hasher(changes.len(), RandomState::default());
        changes.reverse();
        changes.retain(|change| {
            let is_last = seen.insert(change.clone());
            self.bytes -= if is_last { 0 } else { change.size() };
            is_last
        });
        changes.reverse();
        changes
    }

    /// A change that forgets a key, unless the key has changed meanwhile.
    pub(super) fn forget(&mut self, key: &[u8]) -> Option<Change> {
        let change = Change::new(key, key.len());
        self.latest.insert(change.clone()).then(|| {
            self.bytes += change.size();
            change
        })
    }

    /// Drops changes that the local store has taken.
    pub(super) fn release(&mut self, changes: &[Change]) {
        for change in changes {
            self.bytes -= change.size();
            if let Some(latest) = self.latest.take(change)
                && !Rc::ptr_eq(&latest.bytes, &change.bytes)
            {
                self.latest.insert(latest);
            }
        }
        if self.latest.is_empty() {
            self.latest.shrink_to(1024);
            self.unsent.shrink_to(1024);
        }
    }
}
