//! Which offsets may be committed.

use super::entries::{Ledger, Slot};
use super::state::PartitionState;

/// One partition's offset in a commit.
#[derive(Debug, Clone)]
pub(crate) struct Progress {
    pub slot: Slot,
    pub offset: i64,
    pub(super) revision: u64,
}

impl<T> Ledger<T> {
    /// Asks for a commit even if the offset has not moved.
    pub(crate) fn require_commit(&mut self, slot: Slot) {
        self.revisions += 1;
        let revision = self.revisions;
        let state = self.state_mut(slot);
        state.owes_commit = true;
        state.revision = revision;
    }

    /// Makes sure that a commit will follow, without outdating one that is in flight.
    pub(crate) fn expect_commit(&mut self, slot: Slot) {
        if !self.state(slot).is_uncommitted() {
            self.require_commit(slot);
        }
    }

    /// Whether every record that was read is finished and committed.
    pub(crate) fn is_committed(&self) -> bool {
        self.entries.is_empty() && !self.partitions().any(|(_, state)| state.is_uncommitted())
    }

    /// Whether every record that was read from this partition is finished and committed.
    pub(crate) fn is_committed_in(&self, slot: Slot) -> bool {
        !self.state(slot).is_uncommitted() && self.entries.iter().all(|entry| entry.slot != slot)
    }

    /// What is safe to commit and not yet committed.
    pub(crate) fn uncommitted(&self) -> Vec<Progress> {
        let progress = |(slot, state): (Slot, &PartitionState)| {
            Some(Progress {
                slot,
                offset: state
                    .committable()
                    .filter(|at| state.owes_commit || Some(*at) != state.committed)?,
                revision: state.revision,
            })
        };
        self.partitions().filter_map(progress).collect()
    }

    /// The partition's state, unless it has been revoked or revised since `progress` was taken.
    pub(crate) fn unchanged_since(&self, progress: &Progress) -> Option<&PartitionState> {
        self.slots[progress.slot]
            .as_ref()
            .filter(|state| state.revision == progress.revision)
    }

    /// Takes a successful commit.
    pub(crate) fn mark_committed(&mut self, progress: &Progress) {
        if self.unchanged_since(progress).is_some() {
            let state = self.state_mut(progress.slot);
            state.committed = Some(progress.offset);
            state.owes_commit = false;
            state.notes.tracking.committed_note = state.notes.tracking.note;
            state.retries = state.retries.split_off(&progress.offset);
            state.notes.bases.forget_before(progress.offset);
        }
    }
}
