//! Where to read again after a failure, and which writes to skip then.

use std::collections::BTreeSet;

use super::entries::{Delivery, Entry, Ledger};
use super::state::Position;
use super::writes::{WriteId, WriteSet};

/// Where to read again once the producer has been replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rewind {
    /// Acknowledged records are kept. Those after an unfinished one are marked, so that they are
    /// not sent again.
    ///
    /// A tracked partition repeats every row from the first change that is not saved. What a row's
    /// writes are depends on the events before it, and one of those may now be refused.
    FirstUnfinished,
    /// Whatever was not committed is undone.
    LastCommit,
}

impl<T> Ledger<T> {
    /// Drops every entry, and returns how many records were unfinished. Each partition that has to
    /// be read again is left at [`Position::Seek`].
    pub(crate) fn rewind(&mut self, to: Rewind) -> u64 {
        let is_unfinished = |entry: &&Entry<T>| entry.state != Delivery::Finished && entry.is_last;
        let unfinished = self.entries.iter().filter(is_unfinished).count();
        match to {
            Rewind::FirstUnfinished => self.keep_finished(),
            Rewind::LastCommit => self.undo_uncommitted(),
        }
        self.first_token = self.next_token();
        self.unanswered = 0;
        self.partly_sent = None;
        self.entries.clear();
        for state in self.slots.iter_mut().flatten() {
            if let Some(offset) = state
                .finished
                .filter(|at| state.position.offset() != Some(*at))
            {
                state.position = Position::Seek { offset };
            }
        }
        unfinished as u64
    }

    fn keep_finished(&mut self) {
        let mut blocked = BTreeSet::new();
        let mut revised = BTreeSet::new();
        // The latest record of which some write is not acknowledged.
        let mut incomplete = None;
        for entry in &self.entries {
            let Some(Some(state)) = self.slots.get_mut(entry.slot) else {
                continue;
            };
            let offset = entry.offset();
            if state.notes.tracking.is_tracked {
                let until = &mut state.notes.tracking.repeat_until;
                match (entry.state, entry.write) {
                    (Delivery::Finished, Some(WriteId::Output(_))) => {
                        *until = entry.next_offset.max(*until);
                    }
                    (Delivery::Sent, _) => state.retry_mut(offset).may_be_written = true,
                    _ => {}
                }
                continue;
            }
            let is_incomplete = incomplete == Some((entry.slot, offset));
            match (entry.state, entry.write) {
                (Delivery::Finished, _) if !entry.is_last => continue,
                (Delivery::Finished, Some(write)) if is_incomplete => {
                    state.retry_mut(offset).sent.insert(write);
                }
                (Delivery::Finished, None) if is_incomplete => {}
                (Delivery::Finished, _) if !blocked.contains(&entry.slot) => {
                    state.finished = Some(entry.next_offset);
                    continue;
                }
                (Delivery::Finished, _) if entry.payload.is_some() => {
                    state.retry_mut(offset).is_finished = true;
                    revised.insert(entry.slot);
                }
                (Delivery::Sent | Delivery::Failed, Some(write)) => {
                    let retry = state.retry_mut(offset);
                    retry.may_be_written |= entry.state == Delivery::Sent;
                    retry.sent.remove(write);
                    incomplete = Some((entry.slot, offset));
                }
                _ => {}
            }
            blocked.insert(entry.slot);
        }
        for slot in revised {
            self.require_commit(slot);
        }
        let tracked = self.slots.iter_mut().flatten();
        for state in tracked.filter(|state| state.notes.tracking.is_tracked) {
            let saved = state.committable();
            let finished = std::mem::replace(&mut state.finished, saved);
            let tracking = &mut state.notes.tracking;
            if let Some(finished) = finished.filter(|at| Some(*at) != saved) {
                tracking.repeat_until = tracking.repeat_until.max(finished);
            }
            tracking.unsaved_from = None;
            for retry in state.retries.values_mut() {
                retry.sent.forget_outputs();
            }
        }
    }

    fn undo_uncommitted(&mut self) {
        for state in self.slots.iter_mut().flatten() {
            state.finished = state.committed;
            let tracking = &mut state.notes.tracking;
            tracking.unsaved_from = None;
            tracking.note = tracking.committed_note;
            for retry in state.retries.values_mut() {
                retry.may_be_written = false;
                retry.is_counted_bad = false;
                retry.sent = WriteSet::default();
            }
        }
    }
}
