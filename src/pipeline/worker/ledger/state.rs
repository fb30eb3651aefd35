//! The state of one owned partition. Each offset is that of the next record.

use std::collections::BTreeMap;

use super::writes::WriteSet;
use crate::kafka::Partition;
use crate::pipeline::checkpoint::StateNote;
use crate::pipeline::worker::offset_order::Bases;

/// Where the consumer is in a partition, as far as the ledger knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    /// The group's offset has not been fetched.
    Unknown,
    /// The group has no offset, so reading starts wherever the log does.
    LogStart,
    /// The group's offset, which no item has confirmed yet.
    Expected { offset: i64 },
    /// The consumer is elsewhere, and must seek to this offset.
    Seek { offset: i64 },
    /// The consumer has sought this offset, and no item has confirmed it yet.
    Sought { offset: i64 },
    /// The record at this offset waits for the partition's state, and the consumer is paused.
    Restoring { offset: i64 },
    /// Everything before `next` is in the ledger, and the consumer goes on from there.
    Reading { next: i64, at_eof: bool },
}

impl Position {
    pub(crate) fn offset(self) -> Option<i64> {
        match self {
            Self::Unknown | Self::LogStart => None,
            Self::Expected { offset }
            | Self::Seek { offset }
            | Self::Sought { offset }
            | Self::Restoring { offset } => Some(offset),
            Self::Reading { next, .. } => Some(next),
        }
    }
}

/// What earlier attempts found out about a record.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct RetryState {
    /// All of its writes are acknowledged, so it must not be sent again.
    pub is_finished: bool,
    /// The partition's previous owner wrote this record, according to the commit's metadata.
    pub is_inherited: bool,
    /// A write got no delivery report, so sending it again may duplicate it.
    pub may_be_written: bool,
    /// The record was in a refused batch. Sending it alone shows whether it was the cause.
    pub must_send_alone: bool,
    /// Why the broker refused this record when it was sent alone.
    pub refusal: Option<String>,
    /// How often its dead letter was refused.
    pub letter_refusals: u8,
    /// The circuit breaker has counted it as a dead letter.
    pub is_counted_bad: bool,
    /// Of a record with several writes, those that are acknowledged or still in flight.
    pub sent: WriteSet,
}

/// What is remembered of a partition's records, beside the offsets.
#[derive(Debug, Default)]
pub(crate) struct ReaderNotes {
    pub bases: Bases,
    /// The topic had gained no partition when the records below this offset were written.
    pub checked_until: i64,
    /// The offset of the latest delete, and the hash of its Kafka key.
    pub last_delete: Option<(i64, u64)>,
    pub tracking: TrackingNotes,
}

/// How the state of a partition's keys bears on its offsets.
#[derive(Debug, Default)]
pub(crate) struct TrackingNotes {
    /// Whether the partition's state has been restored during this assignment.
    pub is_tracked: bool,
    /// The offset of the first record whose change is not yet in the state topic. No commit may
    /// pass it.
    pub unsaved_from: Option<i64>,
    /// The records before this offset were delivered without tracking. They are read again only to
    /// learn their keys, and no commit goes back before it.
    pub learn_until: i64,
    /// What the next commit says of the state topic, and what the last one said.
    pub note: Option<StateNote>,
    pub committed_note: Option<StateNote>,
    /// After a rewind, the records before this offset may be in the output already.
    pub(super) repeat_until: i64,
}

/// The progress of one partition during one assignment.
#[derive(Debug)]
pub(crate) struct PartitionState {
    pub partition: Partition,
    pub position: Position,
    /// Everything before this is finished. `None` while the position has no offset.
    pub finished: Option<i64>,
    /// Nothing at or after this offset has ever been sent.
    pub furthest: i64,
    pub notes: ReaderNotes,
    /// Where the partition's next owner would start.
    pub(super) committed: Option<i64>,
    /// Whether to commit even if the offset has not moved, to store a first offset or new metadata.
    pub(super) owes_commit: bool,
    /// Changes whenever a commit in flight becomes outdated, so that its success is ignored.
    pub(super) revision: u64,
    pub(super) retries: BTreeMap<i64, RetryState>,
}

impl PartitionState {
    pub(super) fn is_uncommitted(&self) -> bool {
        self.finished != self.committed || self.owes_commit
    }

    /// The offset that a commit may have.
    pub(super) fn committable(&self) -> Option<i64> {
        let unsaved_from = self.notes.tracking.unsaved_from;
        Some(self.finished?.min(unsaved_from.unwrap_or(i64::MAX)))
    }

    pub(super) fn retry_mut(&mut self, offset: i64) -> &mut RetryState {
        self.retries.entry(offset).or_default()
    }

    fn unfinished_retries(&self) -> impl Iterator<Item = (&i64, &RetryState)> {
        self.retries.range(self.finished.unwrap_or(0)..)
    }

    /// The finished records after an unfinished one, which the partition's next owner skips.
    ///
    /// The next owner repeats every write of a partly written record. The records after that one
    /// are therefore not listed, so that they are repeated too and stay the newer ones. Inherited
    /// records are always listed, since they were written before it anyway.
    pub(crate) fn finished_ahead(&self) -> Vec<i64> {
        let mut follows_partial_write = false;
        let mut offsets = Vec::new();
        for (offset, retry) in self.unfinished_retries() {
            follows_partial_write |= retry.sent.has_output() && !retry.is_finished;
            if retry.is_finished && (retry.is_inherited || !follows_partial_write) {
                offsets.push(*offset);
            }
        }
        offsets
    }

    /// Whether the next owner may repeat a write.
    pub(crate) fn has_records_in_doubt(&self) -> bool {
        let tracking = &self.notes.tracking;
        let repeats = |finished: i64| finished.max(tracking.learn_until) < tracking.repeat_until;
        self.finished.is_some_and(repeats)
            || self.unfinished_retries().any(|(_, retry)| {
                !retry.is_finished && (retry.may_be_written || !retry.sent.is_empty())
            })
    }
}
