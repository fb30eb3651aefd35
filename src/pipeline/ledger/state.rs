//! Where one owned partition stands. Each offset is that of the next record.

use std::collections::BTreeMap;

use crate::kafka::Partition;

/// How far the consumer has been followed in a partition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::pipeline) enum Position {
    /// The group's offset has not been fetched.
    Unknown,
    /// The group has no offset, so reading starts wherever the log does.
    LogStart,
    /// The group's offset, which no item has confirmed yet.
    Expected { offset: i64 },
    /// The consumer is elsewhere, and must be sent here.
    Seek { offset: i64 },
    /// The consumer was sent here, and no item has confirmed it yet.
    Sought { offset: i64 },
    /// Everything before `next` is in the ledger, and the consumer goes on from there.
    Reading { next: i64, at_eof: bool },
}

impl Position {
    pub(in crate::pipeline) fn offset(self) -> Option<i64> {
        match self {
            Self::Unknown | Self::LogStart => None,
            Self::Expected { offset } | Self::Seek { offset } | Self::Sought { offset } => {
                Some(offset)
            }
            Self::Reading { next, .. } => Some(next),
        }
    }
}

/// What earlier attempts found out about a record.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(in crate::pipeline) struct History {
    /// It is in the output already, so it must not be sent again.
    pub is_finished: bool,
    /// It was a predecessor that finished it.
    pub is_inherited: bool,
    /// It was given up without an answer, so whoever sends it again may repeat it.
    pub may_be_written: bool,
    /// It was in a refused batch, so it must be sent alone.
    pub is_suspect: bool,
    /// The broker refused this very record, for this reason.
    pub refusal: Option<String>,
    /// The circuit breaker has counted it as a dead letter.
    pub is_counted_bad: bool,
    /// It goes to the output and to the dead letters, and the output's copy is sent.
    pub has_copy: bool,
    /// Its dead letter is written, although that copy has failed.
    pub has_letter: bool,
}

/// The progress of one partition during one assignment.
#[derive(Debug)]
pub(in crate::pipeline) struct PartitionState {
    pub partition: Partition,
    pub position: Position,
    /// Everything before this is finished. `None` while the position has no offset.
    pub finished: Option<i64>,
    /// Nothing at or after this offset has ever been sent.
    pub furthest: i64,
    /// Where a successor would start.
    pub(super) committed: Option<i64>,
    /// The group lacks something other than a newer offset: any offset at all, or metadata.
    pub(super) owes_commit: bool,
    /// Changes whenever a commit that is under way would no longer settle what is owed.
    pub(super) revision: u64,
    pub(super) history: BTreeMap<i64, History>,
}

impl PartitionState {
    pub(super) fn is_uncommitted(&self) -> bool {
        self.finished != self.committed || self.owes_commit
    }

    fn unfinished_history(&self) -> impl Iterator<Item = (&i64, &History)> {
        self.history.range(self.finished.unwrap_or(0)..)
    }

    /// The finished records that lie past `finished`, behind an unfinished one. A successor would
    /// send a half-written record's copy again, so it must send all that may follow that copy too.
    /// What was inherited cannot: it was written before.
    pub(in crate::pipeline) fn finished_ahead(&self) -> Vec<i64> {
        let mut follows_a_copy = false;
        let ahead = self.unfinished_history().filter(|(_, h)| {
            follows_a_copy |= h.has_copy && !h.is_finished;
            h.is_finished && (h.is_inherited || !follows_a_copy)
        });
        ahead.map(|(offset, _)| *offset).collect()
    }

    pub(in crate::pipeline) fn has_records_in_doubt(&self) -> bool {
        (self.unfinished_history())
            .any(|(_, h)| (h.may_be_written || h.has_copy || h.has_letter) && !h.is_finished)
    }
}
