//! Which offsets may be committed, and where to read again after a failure. A pure state machine.
//!
//! One input partition feeds many output partitions, so acknowledgements come in any order. The
//! ledger keeps records in the order read, and a partition's offset moves only over a finished
//! prefix.

mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::kafka::Partition;
pub(super) use state::{History, PartitionState, Position};

/// Names an owned partition until it is revoked.
pub(super) type Slot = usize;

/// Marks the entries of a revoked partition. They still finish, but move no offset.
const ORPHAN: Slot = Slot::MAX;

/// Where to read again once the producer has been replaced.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rewind {
    /// Acknowledged records stand. Those behind an unfinished one are remembered.
    FirstUnfinished,
    /// Whatever was not committed is undone.
    LastCommit,
}

/// What a commit settles for one partition, if it succeeds.
#[derive(Debug, Clone)]
pub(super) struct Progress {
    pub slot: Slot,
    pub offset: i64,
    revision: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Sent,
    Failed,
    Finished,
}

struct Entry<T> {
    slot: Slot,
    next_offset: i64,
    state: State,
    /// The output's copy of a record whose dead letter comes next. It moves no offset.
    is_copy: bool,
    /// `None` for a step over offsets that need no work.
    payload: Option<T>,
}

/// The ledger of one worker. `T` rides along with each record.
pub(super) struct Ledger<T> {
    slots: Vec<Option<PartitionState>>,
    entries: VecDeque<Entry<T>>,
    first_token: usize,
    unanswered: usize,
    revisions: u64,
    /// The partition whose copy is sent, while its dead letter is not.
    half_sent: Option<Slot>,
}

impl<T> Ledger<T> {
    pub(super) fn new() -> Self {
        Self {
            slots: Vec::new(),
            entries: VecDeque::new(),
            first_token: 0,
            unanswered: 0,
            revisions: 0,
            half_sent: None,
        }
    }

    pub(super) fn assign(&mut self, partition: Partition) {
        self.revoke(&partition);
        self.revisions += 1;
        let state = Some(PartitionState {
            partition,
            position: Position::Unknown,
            finished: None,
            furthest: 0,
            committed: None,
            owes_commit: false,
            revision: self.revisions,
            history: BTreeMap::new(),
        });
        match self.slots.iter_mut().find(|slot| slot.is_none()) {
            Some(slot) => *slot = state,
            None => self.slots.push(state),
        }
    }

    pub(super) fn revoke(&mut self, partition: &Partition) {
        let Some(slot) = self.find(partition) else {
            return;
        };
        self.slots[slot] = None;
        self.half_sent.take_if(|half| *half == slot);
        for entry in self.entries.iter_mut().filter(|entry| entry.slot == slot) {
            entry.slot = ORPHAN;
        }
    }

    pub(super) fn find(&self, partition: &Partition) -> Option<Slot> {
        let mut owned = self.partitions();
        owned.find_map(|(slot, state)| (state.partition == *partition).then_some(slot))
    }

    pub(super) fn partitions(&self) -> impl Iterator<Item = (Slot, &PartitionState)> {
        let slots = self.slots.iter().enumerate();
        slots.filter_map(|(slot, state)| Some((slot, state.as_ref()?)))
    }

    pub(super) fn state(&self, slot: Slot) -> &PartitionState {
        (self.slots[slot].as_ref()).expect("a slot is not used after its revocation")
    }

    fn state_mut(&mut self, slot: Slot) -> &mut PartitionState {
        (self.slots[slot].as_mut()).expect("a slot is not used after its revocation")
    }

    /// Takes the group's offset, and the records past it that a predecessor finished.
    pub(super) fn locate(&mut self, slot: Slot, position: Position, finished_ahead: &[i64]) {
        let state = self.state_mut(slot);
        state.position = position;
        (state.committed, state.finished) = (position.offset(), position.offset());
        state.furthest = position.offset().unwrap_or(0);
        for offset in finished_ahead {
            let history = state.history.entry(*offset).or_default();
            (history.is_finished, history.is_inherited) = (true, true);
            state.furthest = state.furthest.max(offset + 1);
        }
    }

    /// Notes where the consumer is. The position's offset must stay the same.
    pub(super) fn set_position(&mut self, slot: Slot, position: Position) {
        let state = self.state_mut(slot);
        debug_assert_eq!(state.position.offset(), position.offset());
        state.position = position;
    }

    /// Begins at `offset`: the start of a log that the group has no offset in, or that went back.
    /// It is committed even if no record follows, so that a later loss of the first ones shows.
    /// The partition must have no entries.
    pub(super) fn start_at(&mut self, slot: Slot, offset: i64) {
        let state = self.state_mut(slot);
        state.position = Position::Reading {
            next: offset,
            at_eof: false,
        };
        state.committed = Some(state.committed.map_or(offset, |at| at.min(offset)));
        (state.finished, state.furthest) = (Some(offset), offset);
        state.history.split_off(&offset);
        self.require_commit(slot);
    }

    /// Asks for a commit even if the offset has not moved.
    pub(super) fn require_commit(&mut self, slot: Slot) {
        self.revisions += 1;
        let revision = self.revisions;
        let state = self.state_mut(slot);
        (state.owes_commit, state.revision) = (true, revision);
    }

    /// What is known of the record at `offset`. Nearly always nothing.
    pub(super) fn history(&self, slot: Slot, offset: i64) -> Option<&History> {
        self.state(slot).history.get(&offset)
    }

    pub(super) fn mark_bad(&mut self, slot: Slot, offset: i64) {
        let history = &mut self.state_mut(slot).history;
        history.entry(offset).or_default().is_counted_bad = true;
    }

    /// The token for the next call of [`Self::sent`].
    pub(super) fn next_token(&self) -> usize {
        self.first_token.wrapping_add(self.entries.len())
    }

    /// Enters a record that awaits its delivery report.
    pub(super) fn sent(&mut self, slot: Slot, offset: i64, payload: T) {
        self.unanswered += 1;
        self.push(slot, offset + 1, State::Sent, Some(payload));
    }

    /// Enters the output's copy of a record whose dead letter is to follow.
    pub(super) fn sent_copy(&mut self, slot: Slot, offset: i64, payload: T) {
        let partition = self.state_mut(slot);
        partition.furthest = partition.furthest.max(offset + 1);
        partition.history.entry(offset).or_default().has_copy = true;
        self.half_sent = Some(slot);
        self.unanswered += 1;
        self.entries.push_back(Entry {
            slot,
            next_offset: offset + 1,
            state: State::Sent,
            is_copy: true,
            payload: Some(payload),
        });
    }

    /// Whether a commit now would hold a record's copy without its dead letter.
    pub(super) fn is_half_sent(&self) -> bool {
        self.half_sent.is_some()
    }

    /// Enters a record that needs no delivery.
    pub(super) fn done(&mut self, slot: Slot, offset: i64, payload: T) {
        self.push(slot, offset + 1, State::Finished, Some(payload));
    }

    /// Steps over offsets that need no work, such as transaction markers.
    pub(super) fn skip_to(&mut self, slot: Slot, next_offset: i64) {
        if (self.state(slot).position.offset()).is_some_and(|next| next < next_offset) {
            self.push(slot, next_offset, State::Finished, None);
        }
    }

    fn push(&mut self, slot: Slot, next_offset: i64, state: State, payload: Option<T>) {
        let partition = self.state_mut(slot);
        partition.position = Position::Reading {
            next: next_offset,
            at_eof: false,
        };
        partition.furthest = partition.furthest.max(next_offset);
        self.half_sent = None;
        self.entries.push_back(Entry {
            slot,
            next_offset,
            state,
            is_copy: false,
            payload,
        });
    }

    /// Takes a successful delivery report. A token from before a rewind is ignored.
    #[inline]
    pub(super) fn acknowledge(&mut self, token: usize) -> Option<&T> {
        let index = self.answer(token, State::Finished)?;
        let entry = &self.entries[index];
        if let Some(Some(state)) = self.slots.get_mut(entry.slot)
            && let Some(history) = state.history.get_mut(&(entry.next_offset - 1))
            && !history.has_copy
        {
            (history.is_suspect, history.may_be_written) = (false, false);
        }
        entry.payload.as_ref()
    }

    /// Takes a failed delivery report, with what it teaches. The record will block its partition
    /// until a rewind. Returns the record's place, unless its partition is gone.
    pub(super) fn fail(
        &mut self,
        token: usize,
        learn: impl FnOnce(&mut History),
    ) -> Option<(&Partition, i64, &T)> {
        let index = self.answer(token, State::Failed)?;
        let entry = &self.entries[index];
        let (state, offset) = (
            self.slots.get_mut(entry.slot)?.as_mut()?,
            entry.next_offset - 1,
        );
        learn(state.history.entry(offset).or_default());
        Some((&state.partition, offset, entry.payload.as_ref()?))
    }

    fn answer(&mut self, token: usize, state: State) -> Option<usize> {
        let index = token.wrapping_sub(self.first_token);
        let entry = (self.entries.get_mut(index)).filter(|entry| entry.state == State::Sent)?;
        entry.state = state;
        self.unanswered -= 1;
        Some(index)
    }

    /// Moves each partition's finished offset over the finished prefix.
    pub(super) fn settle(&mut self) {
        while let Some(entry) = self.entries.front().filter(|e| e.state == State::Finished) {
            if let Some(Some(state)) = self.slots.get_mut(entry.slot)
                && !entry.is_copy
            {
                state.finished = Some(entry.next_offset);
            }
            self.entries.pop_front();
            self.first_token = self.first_token.wrapping_add(1);
        }
    }

    /// Entries held, finished or not.
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// Records that await a delivery report.
    pub(super) fn unanswered(&self) -> usize {
        self.unanswered
    }

    /// The record that holds up the prefix.
    pub(super) fn oldest(&self) -> Option<&T> {
        self.entries.front()?.payload.as_ref()
    }

    /// Whether the group has all that there is to know.
    pub(super) fn is_committed(&self) -> bool {
        self.entries.is_empty() && !self.partitions().any(|(_, state)| state.is_uncommitted())
    }

    /// The same, of one partition.
    pub(super) fn is_committed_in(&self, slot: Slot) -> bool {
        !self.state(slot).is_uncommitted() && self.entries.iter().all(|entry| entry.slot != slot)
    }

    /// What is safe to commit and not yet committed.
    pub(super) fn uncommitted(&self) -> Vec<Progress> {
        let progress = |(slot, state): (Slot, &PartitionState)| {
            Some(Progress {
                slot,
                offset: state.finished.filter(|_| state.is_uncommitted())?,
                revision: state.revision,
            })
        };
        self.partitions().filter_map(progress).collect()
    }

    /// The partition's state, unless it has been revoked or revised since `progress` was taken.
    pub(super) fn unchanged_since(&self, progress: &Progress) -> Option<&PartitionState> {
        (self.slots[progress.slot].as_ref()).filter(|state| state.revision == progress.revision)
    }

    /// Takes a successful commit.
    pub(super) fn mark_committed(&mut self, progress: &Progress) {
        if self.unchanged_since(progress).is_some() {
            let state = self.state_mut(progress.slot);
            (state.committed, state.owes_commit) = (Some(progress.offset), false);
            state.history = state.history.split_off(&progress.offset);
        }
    }

    /// Gives up every entry, and returns how many records were unfinished. Each partition that
    /// has to be read again is left at [`Position::Seek`].
    pub(super) fn rewind(&mut self, to: Rewind) -> u64 {
        let is_unfinished = |entry: &&Entry<T>| entry.state != State::Finished && !entry.is_copy;
        let unfinished = self.entries.iter().filter(is_unfinished).count();
        match to {
            Rewind::FirstUnfinished => self.keep_finished(),
            Rewind::LastCommit => self.undo_uncommitted(),
        }
        self.first_token = self.next_token();
        (self.unanswered, self.half_sent) = (0, None);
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
        let (mut blocked, mut revised) = (BTreeSet::new(), BTreeSet::new());
        let mut failed_copy = None;
        for entry in &self.entries {
            let Some(Some(state)) = self.slots.get_mut(entry.slot) else {
                continue;
            };
            let offset = entry.next_offset - 1;
            if entry.is_copy && entry.state != State::Finished {
                state.history.entry(offset).or_default().has_copy = false;
                failed_copy = Some((entry.slot, offset));
            }
            match entry.state {
                State::Finished if entry.is_copy => continue,
                State::Finished if failed_copy == Some((entry.slot, offset)) => {
                    state.history.entry(offset).or_default().has_letter = true;
                }
                State::Finished if !blocked.contains(&entry.slot) => {
                    state.finished = Some(entry.next_offset);
                    continue;
                }
                State::Finished if entry.payload.is_some() => {
                    state.history.entry(offset).or_default().is_finished = true;
                    revised.insert(entry.slot);
                }
                State::Sent => state.history.entry(offset).or_default().may_be_written = true,
                State::Finished | State::Failed => {}
            }
            blocked.insert(entry.slot);
        }
        for slot in revised {
            self.require_commit(slot);
        }
    }

    fn undo_uncommitted(&mut self) {
        for state in self.slots.iter_mut().flatten() {
            state.finished = state.committed;
            for history in state.history.values_mut() {
                (history.may_be_written, history.is_counted_bad) = (false, false);
                history.has_copy = false;
            }
        }
    }
}
