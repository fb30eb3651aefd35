//! The queue of writes in the order read, and their delivery reports.

use std::collections::VecDeque;

use super::state::{PartitionState, Position, ReaderNotes, RetryState};
use super::writes::{Write, WriteId};
use crate::kafka::Partition;

/// Identifies an owned partition until it is revoked.
pub(crate) type Slot = usize;

/// Marks the entries of a revoked partition. They still finish, but move no offset.
pub(super) const ORPHAN: Slot = Slot::MAX;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Delivery {
    Sent,
    Failed,
    Finished,
}

pub(super) struct Entry<T> {
    pub(super) slot: Slot,
    pub(super) next_offset: i64,
    pub(super) state: Delivery,
    /// `None` if nothing was sent.
    pub(super) write: Option<WriteId>,
    /// Whether no further entry of the same record follows. Only such an entry moves the offset.
    pub(super) is_last: bool,
    /// `None` for a step over offsets that need no work.
    pub(super) payload: Option<T>,
}

impl<T> Entry<T> {
    fn without_write(slot: Slot, next_offset: i64, payload: Option<T>) -> Self {
        Self {
            slot,
            next_offset,
            state: Delivery::Finished,
            write: None,
            is_last: true,
            payload,
        }
    }

    pub(super) fn offset(&self) -> i64 {
        self.next_offset - 1
    }
}

/// The ledger of one worker. `T` is a payload that is kept with each write.
pub(crate) struct Ledger<T> {
    pub(super) slots: Vec<Option<PartitionState>>,
    pub(super) entries: VecDeque<Entry<T>>,
    pub(super) first_token: usize,
    pub(super) unanswered: usize,
    pub(super) revisions: u64,
    /// The partition of a record that has further writes to send.
    pub(super) partly_sent: Option<Slot>,
}

impl<T> Ledger<T> {
    pub(crate) fn new() -> Self {
        Self {
            slots: Vec::new(),
            entries: VecDeque::new(),
            first_token: 0,
            unanswered: 0,
            revisions: 0,
            partly_sent: None,
        }
    }

    pub(crate) fn find(&self, partition: &Partition) -> Option<Slot> {
        let mut owned = self.partitions();
        owned.find_map(|(slot, state)| (state.partition == *partition).then_some(slot))
    }

    pub(crate) fn partitions(&self) -> impl Iterator<Item = (Slot, &PartitionState)> {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(slot, state)| Some((slot, state.as_ref()?)))
    }

    pub(crate) fn state(&self, slot: Slot) -> &PartitionState {
        self.slots[slot]
            .as_ref()
            .expect("a slot is not used after its revocation")
    }

    pub(super) fn state_mut(&mut self, slot: Slot) -> &mut PartitionState {
        self.slots[slot]
            .as_mut()
            .expect("a slot is not used after its revocation")
    }

    #[inline]
    pub(crate) fn notes(&mut self, slot: Slot) -> &mut ReaderNotes {
        &mut self.state_mut(slot).notes
    }

    /// What earlier attempts found out about the record at `offset`. Nearly always `None`.
    pub(crate) fn retry(&self, slot: Slot, offset: i64) -> Option<&RetryState> {
        self.state(slot).retries.get(&offset)
    }

    pub(crate) fn mark_bad(&mut self, slot: Slot, offset: i64) {
        self.state_mut(slot).retry_mut(offset).is_counted_bad = true;
    }

    /// The token for the next call of [`Self::sent`].
    pub(crate) fn next_token(&self) -> usize {
        self.first_token.wrapping_add(self.entries.len())
    }

    /// Enters a write that awaits its delivery report. A record's writes follow each other.
    #[inline]
    pub(crate) fn sent(&mut self, slot: Slot, write: Write, payload: T) {
        self.unanswered += 1;
        self.push(Entry {
            slot,
            next_offset: write.offset + 1,
            state: Delivery::Sent,
            write: Some(write.id),
            is_last: write.is_last,
            payload: Some(payload),
        });
    }

    /// Enters a write that belongs to no record.
    pub(crate) fn sent_aside(&mut self, payload: T) {
        self.unanswered += 1;
        self.entries.push_back(Entry {
            slot: ORPHAN,
            next_offset: 0,
            state: Delivery::Sent,
            write: None,
            is_last: false,
            payload: Some(payload),
        });
    }

    /// Whether the write with this token is acknowledged, and so is every earlier one.
    pub(crate) fn has_settled(&self, token: usize) -> bool {
        token.wrapping_sub(self.first_token) >= self.entries.len()
    }

    /// Whether a commit now would fall between the writes of one record.
    pub(crate) fn is_partly_sent(&self) -> bool {
        self.partly_sent.is_some()
    }

    /// Enters a record that needs no delivery.
    pub(crate) fn done(&mut self, slot: Slot, offset: i64, payload: T) {
        self.push(Entry::without_write(slot, offset + 1, Some(payload)));
    }

    /// Steps over offsets that need no work, such as transaction markers.
    pub(crate) fn skip_to(&mut self, slot: Slot, next_offset: i64) {
        if self
            .state(slot)
            .position
            .offset()
            .is_some_and(|next| next < next_offset)
        {
            self.push(Entry::without_write(slot, next_offset, None));
        }
    }

    #[inline]
    pub(super) fn push(&mut self, entry: Entry<T>) {
        let partition = self.state_mut(entry.slot);
        partition.furthest = partition.furthest.max(entry.next_offset);
        if entry.is_last {
            partition.position = Position::Reading {
                next: entry.next_offset,
                at_eof: false,
            };
        } else if let Some(write) = entry.write {
            // The record is offered again if its next write has to wait.
            partition.retry_mut(entry.offset()).sent.insert(write);
        }
        self.partly_sent = (!entry.is_last).then_some(entry.slot);
        self.entries.push_back(entry);
    }

    /// Takes a successful delivery report. A token from before a rewind is ignored.
    #[inline]
    pub(crate) fn acknowledge(&mut self, token: usize) -> Option<&T> {
        let index = self.answer(token, Delivery::Finished)?;
        let entry = &self.entries[index];
        if let Some(Some(state)) = self.slots.get_mut(entry.slot)
            && let Some(retry) = state.retries.get_mut(&entry.offset())
        {
            if !retry.sent.has_output() {
                retry.must_send_alone = false;
                retry.may_be_written = false;
            }
            // A tracked partition can be rewound past a record that has left the ledger.
            if state.notes.tracking.is_tracked && entry.write == Some(WriteId::DeadLetter) {
                retry.sent.insert(WriteId::DeadLetter);
            }
        }
        entry.payload.as_ref()
    }

    /// Takes a failed delivery report, and lets `learn` update the record's retry state. The record
    /// blocks its partition until a rewind. Returns its partition, offset and payload, unless the
    /// partition has been revoked.
    pub(crate) fn fail(
        &mut self,
        token: usize,
        learn: impl FnOnce(&mut RetryState),
    ) -> Option<(&Partition, i64, &T)> {
        let index = self.answer(token, Delivery::Failed)?;
        let entry = &self.entries[index];
        let state = self.slots.get_mut(entry.slot)?.as_mut()?;
        let offset = entry.next_offset - 1;
        learn(state.retry_mut(offset));
        Some((&state.partition, offset, entry.payload.as_ref()?))
    }

    /// The payload of the write with this token.
    pub(crate) fn payload(&self, token: usize) -> Option<&T> {
        let entry = self.entries.get(token.wrapping_sub(self.first_token))?;
        entry.payload.as_ref()
    }

    fn answer(&mut self, token: usize, state: Delivery) -> Option<usize> {
        let index = token.wrapping_sub(self.first_token);
        let entry = self
            .entries
            .get_mut(index)
            .filter(|entry| entry.state == Delivery::Sent)?;
        entry.state = state;
        self.unanswered -= 1;
        Some(index)
    }

    /// Moves each partition's finished offset over the finished prefix.
    pub(crate) fn settle(&mut self) {
        while let Some(entry) = self
            .entries
            .front()
            .filter(|e| e.state == Delivery::Finished)
        {
            if let Some(Some(state)) = self.slots.get_mut(entry.slot)
                && entry.is_last
            {
                state.finished = Some(entry.next_offset);
            }
            self.entries.pop_front();
            self.first_token = self.first_token.wrapping_add(1);
        }
    }

    /// The number of entries, finished or not.
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The number of writes that await a delivery report.
    pub(crate) fn unanswered(&self) -> usize {
        self.unanswered
    }

    /// The payload of the oldest entry, which keeps the offset from moving.
    pub(crate) fn oldest(&self) -> Option<&T> {
        self.entries.front()?.payload.as_ref()
    }
}
