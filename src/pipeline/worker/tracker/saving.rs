//! Sends a partition's finished changes to the state topic, one batch at a time.

use std::time::Duration;

use lakekey_core::enrich::OutputRecord;

use super::keys::{Batch, PartitionKeys};
use crate::error::Error;
use crate::kafka::Produce;
use crate::pipeline::tracked_inputs::TrackedInput;
use crate::pipeline::worker::ledger::{Ledger, Slot};
use crate::pipeline::worker::output::Output;
use crate::state::{Marker, TopicPosition};
use crate::telemetry::metrics::RecordMetrics;
use crate::time::Moment;

/// A batch has each key once, however often the key has changed in this time.
const BATCH_PERIOD: Duration = Duration::from_millis(100);

/// One turn's work for one partition.
pub(super) struct Saver<'a, P: Produce> {
    pub ledger: &'a mut Ledger<RecordMetrics>,
    pub output: &'a mut Output<P>,
    pub topic: &'a str,
    pub input: TrackedInput,
    /// The slot that the partition's records are read from.
    pub slot: Slot,
    pub is_replay: bool,
    /// Whether a commit waits for the batch.
    pub is_urgent: bool,
    pub now: Moment,
}

impl<P: Produce> Saver<'_, P> {
    /// Returns whether a batch is under way.
    pub(super) fn step(&mut self, keys: &mut PartitionKeys) -> Result<bool, Error> {
        loop {
            let Some(mut batch) = keys.batch.take().or_else(|| self.next_batch(keys)) else {
                return Ok(false);
            };
            if !self.advance(keys, &mut batch)? {
                keys.batch = Some(batch);
                return Ok(true);
            }
            self.finish(keys, batch);
        }
    }

    fn next_batch(&mut self, keys: &mut PartitionKeys) -> Option<Batch> {
        if !self.is_urgent && self.now.instant < keys.batched_at + BATCH_PERIOD {
            return None;
        }
        let state = self.ledger.state(self.slot);
        let finished = state.finished?;
        let is_caught_up = finished >= state.notes.tracking.learn_until;
        let first_offset = keys.journal.first_unsent().filter(|at| *at < finished);
        let owes_marker = keys.owes_marker && is_caught_up;
        if first_offset.is_none() && keys.expired.is_empty() && !owes_marker {
            return None;
        }
        // A key that is forgotten and then comes back must end with its new state.
        let mut changes = std::mem::take(&mut keys.expired);
        let has_expired = !changes.is_empty();
        changes.append(&mut keys.journal.take_before(finished));
        if has_expired {
            changes = keys.journal.coalesce(changes);
        }
        keys.batched_at = self.now.instant;
        self.ledger.expect_commit(self.slot);
        Some(Batch {
            changes,
            sent: 0,
            first_offset,
            marker: (!self.is_replay).then(|| Marker {
                sequence: keys.marker.sequence + 1,
                until: finished,
                is_caught_up,
                ..keys.marker.clone()
            }),
            has_sent_marker: false,
            token: None,
        })
    }

    /// Sends what may be sent, and returns whether the whole batch is acknowledged.
    fn advance(&mut self, keys: &PartitionKeys, batch: &mut Batch) -> Result<bool, Error> {
        let mut key = format!("{}/", keys.name).into_bytes();
        let prefix = key.len();
        while let Some(change) = batch.changes.get(batch.sent) {
            let (record_key, state) = change.parts();
            key.truncate(prefix);
            key.extend_from_slice(record_key);
            let Some(token) = self.send(keys, &key, state)? else {
                return Ok(false);
            };
            batch.token = Some(token);
            batch.sent += 1;
        }
        let is_settled = batch.token.is_none_or(|at| self.ledger.has_settled(at));
        let Some(marker) = batch.marker.as_ref().filter(|_| !batch.has_sent_marker) else {
            return Ok(is_settled);
        };
        // Until the state has caught up, the marker alone says how far it is, so it must not
        // overtake a change. Later the group's offset says that.
        if (is_settled || !keys.owes_marker)
            && let Some(token) = self.send(keys, keys.name.as_bytes(), Some(&marker.encode()))?
        {
            self.output.watch(token);
            batch.token = Some(token);
            batch.has_sent_marker = true;
        }
        Ok(false)
    }

    #[inline]
    fn send(
        &mut self,
        keys: &PartitionKeys,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> Result<Option<usize>, Error> {
        let record = OutputRecord {
            partition: keys.state_partition,
            key: Some(key),
            value,
            ..OutputRecord::default()
        };
        if self.is_urgent {
            self.output.flush();
        }
        self.output
            .send_state(self.ledger, self.topic, &record, self.now)
    }

    fn finish(&mut self, keys: &mut PartitionKeys, mut batch: Batch) {
        keys.saved.append(&mut batch.changes);
        let Some((marker, token)) = batch.marker.zip(batch.token) else {
            return;
        };
        self.ledger.notes(self.slot).tracking.note = Some(self.input.note(&marker));
        if keys.owes_marker && marker.is_caught_up {
            keys.owes_marker = false;
            self.ledger.require_commit(self.slot);
        }
        keys.marker.clone_from(&marker);
        let offset = self.output.take_offset(token) + 1;
        keys.saved_position = Some(TopicPosition { offset, marker });
    }
}
