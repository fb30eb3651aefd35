//! Keeps a partition's later records back until its first write is answered.
//!
//! Until a broker has taken one batch from a producer, it takes any sequence number. So a second
//! batch could overtake a refused first. Each partition waits on its own, and the others flow on.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;

use crate::kafka::TopicHandle;

/// As much as a producer's queue holds at the most, so that the second batches are full.
const MAX_RECORDS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;

/// An output partition.
pub(super) type Place = (TopicHandle, u32);

pub(super) struct Parked<T> {
    pub token: usize,
    pub bytes: usize,
    pub record: T,
}

struct Gate<T> {
    is_answered: bool,
    parked: VecDeque<Parked<T>>,
}

pub(super) struct FirstWrites<T> {
    gates: BTreeMap<Place, Gate<T>>,
    /// The first writes that have no answer, by token.
    awaited: BTreeMap<usize, Place>,
    /// Of all that is parked.
    records: usize,
    bytes: usize,
    /// The producer has no room for records that may go, so parking more would only copy them.
    is_backed_up: bool,
}

impl<T> Default for FirstWrites<T> {
    fn default() -> Self {
        Self {
            gates: BTreeMap::new(),
            awaited: BTreeMap::new(),
            records: 0,
            bytes: 0,
            is_backed_up: false,
        }
    }
}

impl<T> FirstWrites<T> {
    /// Notes the first write to a partition that is not [`Self::is_closed`].
    pub(super) fn close(&mut self, place: Place, token: usize) {
        let gate = Gate {
            is_answered: false,
            parked: VecDeque::new(),
        };
        self.gates.insert(place, gate);
        self.awaited.insert(token, place);
    }

    /// Whether a record for this partition has to be parked.
    #[inline]
    pub(super) fn is_closed(&self, place: Place) -> bool {
        self.gates.contains_key(&place)
    }

    pub(super) fn is_full(&self) -> bool {
        self.is_backed_up || self.records >= MAX_RECORDS || self.bytes >= MAX_BYTES
    }

    pub(super) fn park(&mut self, place: Place, parked: Parked<T>) {
        (self.records, self.bytes) = (self.records + 1, self.bytes + parked.bytes);
        let gate = self.gates.get_mut(&place).expect("it is closed");
        gate.parked.push_back(parked);
    }

    /// Takes any successful delivery report.
    #[inline]
    pub(super) fn acknowledge(&mut self, token: usize) {
        if let Some(place) = self.awaited.remove(&token) {
            self.gates.entry(place).and_modify(|g| g.is_answered = true);
        }
    }

    /// Offers the records that may go now, in order, until `send` breaks. That record stays.
    /// `send` is also told how many are parked.
    pub(super) fn release(
        &mut self,
        mut send: impl FnMut(TopicHandle, &Parked<T>, usize) -> ControlFlow<()>,
    ) {
        let mut has_room = true;
        self.gates.retain(|(topic, _), gate| {
            while let Some(next) = gate.parked.front().filter(|_| gate.is_answered && has_room) {
                has_room = send(*topic, next, self.records).is_continue();
                if has_room {
                    (self.records, self.bytes) = (self.records - 1, self.bytes - next.bytes);
                    gate.parked.pop_front();
                }
            }
            !(gate.is_answered && gate.parked.is_empty())
        });
        self.is_backed_up = !has_room;
    }

    /// Gives up every parked record, and returns their tokens.
    pub(super) fn purge(&mut self) -> impl Iterator<Item = usize> + use<T> {
        let gates = std::mem::take(self).gates.into_values();
        gates.flat_map(|gate| gate.parked).map(|held| held.token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn released(writes: &mut FirstWrites<()>, room: usize) -> Vec<usize> {
        let mut tokens = Vec::new();
        writes.release(|_, parked, _| {
            if tokens.len() == room {
                return ControlFlow::Break(());
            }
            tokens.push(parked.token);
            ControlFlow::Continue(())
        });
        tokens
    }

    #[test]
    fn each_partition_waits_for_its_own_first_write_and_keeps_its_order() {
        let mut writes = FirstWrites::default();
        writes.close((0, 0), 0);
        writes.close((0, 1), 1);
        for token in 2..8 {
            let (bytes, record) = (10, ());
            let parked = Parked {
                token,
                bytes,
                record,
            };
            writes.park((0, token as u32 % 2), parked);
        }
        assert!(released(&mut writes, 9).is_empty());
        writes.acknowledge(1);
        assert_eq!(released(&mut writes, 2), [3, 5]);
        assert!(writes.is_closed((0, 1)) && writes.is_full());
        assert_eq!(released(&mut writes, 9), [7]);
        assert!(!writes.is_closed((0, 1)) && !writes.is_full());
        assert_eq!(writes.purge().collect::<Vec<_>>(), [2, 4, 6]);
        assert_eq!(writes.records, 0);
    }
}
