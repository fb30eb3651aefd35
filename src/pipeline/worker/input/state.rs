//! A worker's consumer and ledger, and how far they have read.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::end_offsets::EndOffsets;
use super::replay::Replay;
use super::topic_ids::TopicIds;
use crate::config::OnLostOffsets;
use crate::kafka::{Commits, Consume, Partition};
use crate::pipeline::tracked_inputs::TrackedInputs;
use crate::pipeline::worker::lags::Lags;
use crate::pipeline::worker::ledger::{Ledger, PartitionState, Position, Slot};
use crate::pipeline::worker::offset_order::OffsetOrder;
use crate::telemetry::metrics::{Metrics, RecordMetrics};
use crate::time::Throttle;

/// What an [`Input`] is given.
pub(crate) struct InputParts {
    pub worker: usize,
    pub on_lost_offsets: OnLostOffsets,
    /// `None` for a run that follows its input.
    pub end_offsets: Option<Arc<EndOffsets>>,
    /// Set when the input is a dead-letter topic.
    pub replay: Option<Replay>,
    /// The output that this group's offsets are for. `None` in a replay.
    pub output: Option<String>,
    pub unread: Arc<Unread>,
    /// Set where the table is ordered by the offset field, except in a replay.
    pub order: Option<Arc<OffsetOrder>>,
    /// Set where records may be tracked, except in a replay.
    pub tracked: Option<Arc<TrackedInputs>>,
    pub topic_ids: Arc<TopicIds>,
    pub lags: Arc<Lags>,
    pub metrics: Metrics,
}

/// Where to start in partitions that the group has no offset for. A partition that is not listed
/// here is new, and starts at 0.
#[derive(Default)]
pub(crate) struct Unread {
    /// The partitions of topics that the group has never read. They start at their log's start.
    pub fresh: BTreeSet<Partition>,
    /// Offsets from the pipeline's stored state, for partitions whose group offsets have expired.
    pub remembered: Commits,
}

/// How far to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// To the end of a bounded run, or for ever.
    All,
    /// Only records that were read before a rewind. Others are skipped, so a worker must never
    /// return to `All`.
    Rereads,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Membership {
    Outside,
    Joining,
    Joined,
}

pub(crate) struct Input<C> {
    pub consumer: C,
    pub ledger: Ledger<RecordMetrics>,
    /// Whether some partition has been read to its end since this was last cleared.
    pub has_reached_eof: bool,
    /// The id of the replay's pause, which the commits' metadata acknowledges.
    pub(super) paused_for: Option<u32>,
    pub(super) membership: Membership,
    pub(super) parts: InputParts,
    pub(super) went_back_warning: Throttle,
}

impl<C: Consume> Input<C> {
    pub(crate) fn new(consumer: C, parts: InputParts) -> Self {
        Self {
            consumer,
            ledger: Ledger::new(),
            has_reached_eof: false,
            paused_for: None,
            membership: Membership::Outside,
            parts,
            went_back_warning: Throttle::default(),
        }
    }

    pub(crate) fn has_joined(&self) -> bool {
        self.membership == Membership::Joined
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.parts.replay.is_some()
    }

    /// How many offsets of the owned partitions are unread, once each has been fetched.
    pub(crate) fn backlog(&self) -> Option<i64> {
        let unread = |(_, state): (Slot, &PartitionState)| match state.position {
            Position::Reading { at_eof: true, .. } => Some(0),
            position => {
                Some((self.consumer.log_end(&state.partition)? - position.offset()?).max(0))
            }
        };
        self.ledger.partitions().map(unread).sum()
    }

    /// Whether a bounded run has read all that it has to of the owned partitions.
    pub(crate) fn has_read_to_the_end(&self) -> bool {
        let Some(end_offsets) = self
            .parts
            .end_offsets
            .as_ref()
            .filter(|_| self.has_joined())
        else {
            return false;
        };
        self.ledger.partitions().all(|(_, state)| {
            matches!(state.position, Position::Reading { next, at_eof }
                if at_eof || next >= end_offsets.end(&state.partition))
        })
    }

    /// Stops reading a partition at its next record, until the tracker has its state.
    pub(crate) fn await_state(&mut self, slot: Slot) {
        let state = self.ledger.state(slot);
        if let Some(offset) = state.position.offset() {
            self.consumer.pause(&state.partition);
            self.ledger
                .set_position(slot, Position::Restoring { offset });
        }
    }

    pub(crate) fn publish_lags(&self) {
        let InputParts { lags, metrics, .. } = &self.parts;
        for (_, state) in self.ledger.partitions() {
            if state.position != Position::Unknown {
                lags.advance(metrics, &state.partition, state.finished);
            }
        }
    }
}
