//! Updates a partition's position when the consumer gives anything but the expected next record.

use super::state::{Input, InputParts, Reach};
use crate::config::OnLostOffsets;
use crate::error::Error;
use crate::halt::RESUME_HINT;
use crate::kafka::{Consume, Item, KafkaError, Offsets};
use crate::pipeline::worker::ledger::{PartitionState, Position, Slot};
use crate::pipeline::worker::offset_order::{Bases, base_at_time};
use crate::pipeline::worker::wait::WaitReason;
use crate::time::Moment;

/// What the reading loop does next.
pub(super) enum Step {
    /// The item is accounted for.
    Advance,
    /// Look at the same item again.
    Again,
    /// End this turn.
    Yield(Option<WaitReason>),
}

/// The first offset that is not to be read.
pub(super) fn limit_of(state: &PartitionState, parts: &InputParts, reach: Reach) -> i64 {
    let end = parts
        .end_offsets
        .as_ref()
        .map_or(i64::MAX, |ends| ends.end(&state.partition));
    match reach {
        Reach::All => end,
        Reach::Rereads => end.min(state.furthest),
    }
}

impl<C: Consume> Input<C> {
    /// Seeks in each partition that the ledger has left at [`Position::Seek`].
    pub(super) fn seek(&mut self) -> Result<(), KafkaError> {
        let mut slots = Vec::new();
        let mut targets = Offsets::new();
        for (slot, state) in self.ledger.partitions() {
            if let Position::Seek { offset } = state.position {
                slots.push((slot, offset));
                targets.insert(state.partition.clone(), offset);
            }
        }
        if !targets.is_empty() {
            self.consumer.seek(&targets)?;
        }
        for (slot, offset) in slots {
            self.ledger.set_position(slot, Position::Sought { offset });
        }
        Ok(())
    }

    /// `item` holds the offset of a record, or of the log's end.
    #[cold]
    pub(super) fn align(
        &mut self,
        slot: Slot,
        item: &Item<i64>,
        limit: i64,
        reach: Reach,
        now: Moment,
    ) -> Result<Step, Error> {
        let (Item::Record(offset) | Item::End(offset)) = *item else {
            return Ok(Step::Advance);
        };
        let position = self.ledger.state(slot).position;
        let next = match (position, item) {
            (Position::Unknown | Position::LogStart, _) if reach == Reach::Rereads => {
                return Ok(Step::Advance);
            }
            (Position::Unknown, _) => {
                return match self.locate() {
                    Ok(()) => Ok(Step::Again),
                    Err(KafkaError::Fatal(error)) => Err(error),
                    Err(error) => Ok(Step::Yield(Some(WaitReason::Kafka(error)))),
                };
            }
            (Position::LogStart, _) => {
                self.ledger.start_at(slot, offset.min(limit));
                return Ok(Step::Again);
            }
            (Position::Restoring { .. }, _) => return Ok(Step::Advance),
            (Position::Seek { .. }, _) => return Ok(Step::Yield(None)),
            // librdkafka falls back to the log's start if the assignment changes while the previous
            // owner's transaction keeps the group's offset pending.
            (Position::Expected { offset: expected }, Item::Record(_)) if offset < expected => {
                self.ledger
                    .set_position(slot, Position::Seek { offset: expected });
                return Ok(Step::Yield(None));
            }
            (Position::Expected { offset } | Position::Sought { offset }, _) => offset,
            (Position::Reading { next, .. }, _) => next,
        };
        let is_end = matches!(item, Item::End(_));
        self.move_to(slot, next, offset, is_end, limit, now)
    }

    /// Follows the consumer from `next`, which the ledger expects, to `offset`, where it is.
    fn move_to(
        &mut self,
        slot: Slot,
        next: i64,
        offset: i64,
        is_end: bool,
        limit: i64,
        now: Moment,
    ) -> Result<Step, Error> {
        if offset < next {
            return Ok(self.go_back(slot, next, offset, now));
        }
        if next < offset && next < limit {
            self.check_gap(slot, next, offset)?;
            self.ledger.skip_to(slot, offset.min(limit));
        }
        let next = next.max(offset.min(limit));
        let at_eof = is_end && next == offset;
        // The log was truncated. The retry state of the lost records must not apply to new ones at
        // their offsets.
        let furthest = self.ledger.state(slot).furthest;
        if at_eof && offset < furthest {
            return Ok(self.go_back(slot, furthest, offset, now));
        }
        self.ledger
            .set_position(slot, Position::Reading { next, at_eof });
        if is_end {
            let partition = &self.ledger.state(slot).partition;
            self.parts.lags.saw_end(partition, offset);
            self.has_reached_eof = true;
        }
        if at_eof || offset >= limit {
            return Ok(Step::Advance);
        }
        Ok(match self.check_partitions(slot, offset) {
            Ok(()) => Step::Again,
            Err(KafkaError::Fatal(error)) => return Err(error),
            Err(error) => Step::Yield(Some(WaitReason::Kafka(error))),
        })
    }

    /// A key moves to another partition when its topic gains partitions. A record therefore keeps
    /// its plain offset, or uses its partition's state, only if the partition count was unchanged
    /// after the record was fetched.
    fn check_partitions(&mut self, slot: Slot, offset: i64) -> Result<(), KafkaError> {
        let state = self.ledger.state(slot);
        if offset < state.notes.checked_until {
            return Ok(());
        }
        let partition = &state.partition;
        let is_tracked = state.notes.tracking.is_tracked;
        let of_topic = self.ledger.partitions().filter(|(_, other)| {
            other.partition.topic == partition.topic
                && other.notes.tracking.is_tracked == is_tracked
        });
        let mut fetched: Vec<_> = of_topic
            .filter_map(|(slot, s)| Some((slot, self.consumer.log_end(&s.partition)?)))
            .collect();
        fetched.push((slot, offset + 1));
        let is_final = match (&self.parts.tracked, &self.parts.order) {
            (Some(tracked), _) if is_tracked => {
                let learn_until = state.notes.tracking.learn_until;
                tracked.check_partitions(partition, offset.max(learn_until))?;
                false
            }
            (_, Some(order)) => {
                order.check_partitions(&partition.topic)?;
                order.follows_timestamps()
            }
            _ => true,
        };
        for (slot, end) in fetched {
            let until = &mut self.ledger.notes(slot).checked_until;
            *until = if is_final { i64::MAX } else { end.max(*until) };
        }
        Ok(())
    }

    /// The log is shorter than our offset, as after a restore, and librdkafka has started again.
    fn go_back(&mut self, slot: Slot, from: i64, to: i64, now: Moment) -> Step {
        // Acknowledgements of the records in flight would move the offset forward again.
        let is_saved = self.ledger.notes(slot).tracking.unsaved_from.is_none();
        if self.ledger.len() > 0 || !is_saved {
            return Step::Yield(Some(WaitReason::Deliveries));
        }
        let partition = &self.ledger.state(slot).partition;
        if self.went_back_warning.admit(now.instant).is_some() {
            tracing::warn!(
                "the group stands at offset {from} of {partition}, past the end of its log; \
                 reading it from offset {to}"
            );
        }
        if let Some(end_offsets) = &self.parts.end_offsets {
            end_offsets.begin_at(partition, to);
        }
        if let Some(replay) = &mut self.parts.replay {
            replay.truncate(slot, to);
        }
        if let Some(order) = &self.parts.order {
            order.follow_timestamps(&format!("the log of {partition} went back"));
            let bases = &mut self.ledger.notes(slot).bases;
            *bases = Bases::new(base_at_time(now.unix_ms).max(bases.latest() + from));
        }
        self.ledger.start_at(slot, to);
        Step::Again
    }

    /// Transaction markers, aborted records and compaction leave harmless gaps. A gap below the
    /// log's start means lost records, which librdkafka skips silently.
    fn check_gap(&self, slot: Slot, expected: i64, found: i64) -> Result<(), Error> {
        let PartitionState {
            partition, notes, ..
        } = self.ledger.state(slot);
        let expected = expected.max(notes.tracking.learn_until);
        let start = self.consumer.log_start(partition).unwrap_or(0).min(found);
        if start <= expected {
            return Ok(());
        }
        self.parts
            .metrics
            .lost_offsets
            .inc_by((start - expected) as u64);
        let loss = format!(
            "records were lost: the broker deleted offsets {expected} to {} of {partition} before \
             they were read, which its retention or a deletion does",
            start - 1
        );
        if self.parts.on_lost_offsets == OnLostOffsets::Fail {
            return Err(Error::Failed(format!(
                "{loss}. {RESUME_HINT}; [input] on_lost_offsets = \"continue\" never stops for a loss"
            )));
        }
        tracing::error!("{loss}");
        Ok(())
    }
}
