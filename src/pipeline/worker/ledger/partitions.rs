//! Which partitions a worker owns, and where it reads in each.

use std::collections::BTreeMap;

use super::entries::{Ledger, ORPHAN, Slot};
use super::state::{PartitionState, Position, ReaderNotes};
use crate::kafka::Partition;

impl<T> Ledger<T> {
    pub(crate) fn assign(&mut self, partition: Partition) {
        self.revoke(&partition);
        self.revisions += 1;
        let state = Some(PartitionState {
            partition,
            position: Position::Unknown,
            finished: None,
            furthest: 0,
            notes: ReaderNotes::default(),
            committed: None,
            owes_commit: false,
            revision: self.revisions,
            retries: BTreeMap::new(),
        });
        match self.slots.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => *slot = state,
            None => self.slots.push(state),
        }
    }

    pub(crate) fn revoke(&mut self, partition: &Partition) {
        let Some(slot) = self.find(partition) else {
            return;
        };
        self.slots[slot] = None;
        self.partly_sent.take_if(|partly| *partly == slot);
        for entry in self.entries.iter_mut().filter(|entry| entry.slot == slot) {
            entry.slot = ORPHAN;
        }
    }

    /// Takes the group's offset, and the records past it that the partition's previous owner wrote.
    pub(crate) fn locate(&mut self, slot: Slot, position: Position, finished_ahead: &[i64]) {
        let state = self.state_mut(slot);
        state.position = position;
        state.committed = position.offset();
        state.finished = position.offset();
        state.furthest = position.offset().unwrap_or(0);
        for offset in finished_ahead {
            let retry = state.retry_mut(*offset);
            retry.is_finished = true;
            retry.is_inherited = true;
            state.furthest = state.furthest.max(offset + 1);
        }
    }

    /// Notes where the consumer is. The position's offset must stay the same.
    pub(crate) fn set_position(&mut self, slot: Slot, position: Position) {
        let state = self.state_mut(slot);
        debug_assert_eq!(state.position.offset(), position.offset());
        state.position = position;
    }

    /// Goes back to `from`, to learn the keys of the records up to the present position. The
    /// partition must be committed there.
    pub(crate) fn learn_from(&mut self, slot: Slot, from: i64) {
        let state = self.state_mut(slot);
        let tracking = &mut state.notes.tracking;
        tracking.learn_until = tracking.learn_until.max(state.finished.unwrap_or(0));
        state.position = Position::Seek { offset: from };
        state.committed = Some(from);
        state.finished = Some(from);
        self.require_commit(slot);
    }

    /// Has the rows that a run without tracking wrote ahead of the offset sent again.
    pub(crate) fn forget_finished(&mut self, slot: Slot) {
        for retry in self.state_mut(slot).retries.values_mut() {
            retry.is_finished = false;
            retry.sent.forget_outputs();
        }
    }

    /// Starts at `offset`, because the group has no offset or the log was truncated. The offset is
    /// committed even if no record follows, so that a later loss of the first records is noticed.
    /// The partition must have no entries.
    pub(crate) fn start_at(&mut self, slot: Slot, offset: i64) {
        let state = self.state_mut(slot);
        state.position = Position::Reading {
            next: offset,
            at_eof: false,
        };
        state.committed = Some(state.committed.map_or(offset, |at| at.min(offset)));
        state.finished = Some(offset);
        state.furthest = offset;
        state.notes.tracking.learn_until = 0;
        state.notes.tracking.repeat_until = 0;
        state.retries.split_off(&offset);
        self.require_commit(slot);
    }
}
