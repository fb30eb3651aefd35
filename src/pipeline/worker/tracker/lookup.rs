//! Answers the enricher's questions about one record's key.

use std::task::Poll;

use lakekey_core::enrich::dead_letter::DeadLetter;
use lakekey_core::enrich::{KeyState, KeyStates, Message, ReplayedLetter};
use lakekey_core::text::printable;

use super::journal::Change;
use super::keys::PartitionKeys;
use super::partitions::{PartitionState, TrackedPartition, Tracker};
use crate::error::Error;
use crate::halt::HaltCause;
use crate::kafka::Partition;
use crate::pipeline::tracked_inputs::stop;
use crate::pipeline::worker::ledger::{Ledger, Slot};
use crate::state::StoreError;
use crate::telemetry::metrics::RecordMetrics;

/// Why a lookup had no answer.
pub(crate) enum Obstacle {
    Restoring,
    /// The partition's last changes came from another slot, and must be saved first.
    Saving,
    Store(StoreError),
    Stop(Error),
}

/// The state as one record sees it.
pub(crate) struct Lookups<'a> {
    tracker: &'a mut Tracker,
    message: &'a Message<'a>,
    slot: Slot,
    /// Whether the record is read only to learn its key, and nothing is sent for it.
    is_learning: bool,
    /// The length of the key in the tracker's proposal, if the record has made one.
    proposed: Option<usize>,
    pub obstacle: Option<Obstacle>,
}

impl Tracker {
    /// `None` in a replay, for a letter from a partition that has no whole state.
    #[inline]
    pub(crate) fn lookups<'a>(
        &'a mut self,
        message: &'a Message<'a>,
        slot: Slot,
        is_learning: bool,
    ) -> Option<Lookups<'a>> {
        if let Some((whole, _)) = &self.inputs.replay
            && !whole.contains(&Partition::new(
                message.origin.topic,
                message.origin.partition,
            ))
        {
            return None;
        }
        Some(Lookups {
            tracker: self,
            message,
            slot,
            is_learning,
            proposed: None,
            obstacle: None,
        })
    }
}

impl Lookups<'_> {
    /// Takes the proposed state, since the record at `offset` has been entered as decided.
    #[inline]
    pub(crate) fn confirm(self, offset: i64, ledger: &mut Ledger<RecordMetrics>) {
        let tracker = self.tracker;
        if let Some(key_length) = self.proposed
            && let PartitionState::Ready(keys) = &mut tracker.partitions[tracker.current].state
        {
            let change = Change::new(&tracker.proposal, key_length);
            keys.journal.push(offset, change);
            let unsaved_from = &mut ledger.notes(self.slot).tracking.unsaved_from;
            unsaved_from.get_or_insert(offset);
        }
    }

    /// Makes the record's partition the tracker's current one.
    #[inline]
    fn select(&mut self) -> Result<(), Obstacle> {
        let origin = self.message.origin;
        let tracker = &mut *self.tracker;
        let is_own = |tracked: &TrackedPartition| {
            tracked.partition.number == origin.partition
                && *tracked.partition.topic == *origin.topic
        };
        if !tracker.partitions.get(tracker.current).is_some_and(is_own) {
            tracker.current = match tracker.partitions.iter().position(is_own) {
                Some(index) => index,
                None => tracker.restore(Partition::new(origin.topic, origin.partition), self.slot),
            };
        }
        let tracked = &mut tracker.partitions[tracker.current];
        let keys = tracked.keys().ok_or(Obstacle::Restoring)?;
        if tracked.slot != self.slot {
            if keys.unsaved_from().is_some() {
                return Err(Obstacle::Saving);
            }
            tracked.slot = self.slot;
        }
        Ok(())
    }

    #[inline]
    fn keys(&self) -> Result<&PartitionKeys, Obstacle> {
        let tracked = &self.tracker.partitions[self.tracker.current];
        tracked.keys().ok_or(Obstacle::Restoring)
    }

    #[inline]
    fn find(
        &mut self,
        key: &[u8],
        is_source_key: bool,
        state: &mut Vec<u8>,
    ) -> Result<bool, Obstacle> {
        self.select()?;
        let is_found = self.keys()?.get(key, state).map_err(Obstacle::Store)?;
        if !is_found && !self.is_learning && !self.has_one_partition(is_source_key) {
            self.require_no_other_partition(key)?;
        }
        Ok(is_found)
    }

    /// Whether the record's key is sure to have no other input partition.
    #[inline]
    fn has_one_partition(&self, is_source_key: bool) -> bool {
        let inputs = &self.tracker.inputs;
        let count = self.tracker.partitions[self.tracker.current]
            .input
            .partitions;
        let number = self.message.origin.partition;
        let kafka_key = self.message.key.filter(|_| is_source_key);
        count == 1
            || inputs.replay.is_some()
            || kafka_key.is_some_and(|key| inputs.is_by_key(key, number, count))
    }

    #[cold]
    fn require_no_other_partition(&self, key: &[u8]) -> Result<(), Obstacle> {
        let partitions = &self.tracker.partitions;
        let own = &partitions[self.tracker.current].partition;
        let mut others = partitions.iter().filter(|t| t.partition.topic == own.topic);
        let has_key = |tracked: &&TrackedPartition| {
            let change = tracked.keys().and_then(|keys| keys.journal.get(key));
            change.flatten().is_some()
        };
        let other = match others.find(has_key) {
            Some(tracked) => Some(tracked.partition.number),
            None => (self.keys()?.store.other_partition(key)).map_err(Obstacle::Store)?,
        };
        let Some(other) = other else {
            return Ok(());
        };
        let why = format!(
            "the key \"{}\" has come from partition {other} too, and tracking needs all events of a \
             key in one partition; have the producer partition by the record key, or set \
             [tracking] enabled = false",
            printable(&String::from_utf8_lossy(key), 200)
        );
        let offset = self.message.origin.offset;
        Err(Obstacle::Stop(stop(
            own,
            offset,
            why,
            HaltCause::Repartitioned,
        )))
    }

    #[inline]
    fn answer(&mut self, outcome: Result<bool, Obstacle>) -> Poll<bool> {
        outcome.map_or_else(
            |obstacle| {
                self.obstacle = Some(obstacle);
                Poll::Pending
            },
            Poll::Ready,
        )
    }

    /// No delete was sent for a record that is only learnt, so its row may be in the old places too.
    #[cold]
    fn with_old_places(&self, key: &[u8], state: &KeyState<'_>, out: &mut Vec<u8>) {
        let mut old = Vec::new();
        // The enricher has just read the same, so a failure here fails the next record too.
        if let Ok(keys) = self.keys()
            && let Ok(false) = keys.get(key, &mut old)
        {
            let _ = keys.store.seeded(key, &mut old);
        }
        let mut state = state.clone();
        if let Some(old) = KeyState::decode(&old) {
            state.add_places_of(&old);
        }
        state.encode(out);
    }
}

impl KeyStates for Lookups<'_> {
    fn own(&mut self, key: &str, is_source_key: bool, state: &mut Vec<u8>) -> Poll<bool> {
        let outcome = self.find(key.as_bytes(), is_source_key, state);
        self.answer(outcome)
    }

    fn seeded(&mut self, key: &str, state: &mut Vec<u8>) -> Poll<bool> {
        let outcome = self.keys().and_then(|keys| {
            let found = keys.store.seeded(key.as_bytes(), state);
            found.map_err(Obstacle::Store)
        });
        self.answer(outcome)
    }

    fn propose(&mut self, key: &str, state: &KeyState<'_>) {
        let mut proposal = std::mem::take(&mut self.tracker.proposal);
        proposal.clear();
        proposal.extend_from_slice(key.as_bytes());
        match self.is_learning {
            true => self.with_old_places(key.as_bytes(), state, &mut proposal),
            false => state.encode(&mut proposal),
        }
        self.tracker.proposal = proposal;
        self.proposed = Some(key.len());
    }

    fn replayed(&self) -> Option<ReplayedLetter> {
        let (_, is_forced) = self.tracker.inputs.replay.as_ref()?;
        let held_at_ms = DeadLetter::read(self.message.headers)?.held_at_ms;
        Some(ReplayedLetter {
            held_at_ms: held_at_ms.or(self.message.timestamp_ms).unwrap_or(0),
            is_forced: *is_forced,
        })
    }
}
