//! Brings a partition's position into line with an item that is not simply its next record.

use std::time::Instant;

use super::{Input, InputParts, Reach};
use crate::config::OnLostOffsets;
use crate::error::Error;
use crate::kafka::{Consume, Item, KafkaError, Offsets};
use crate::pipeline::ledger::{PartitionState, Position, Slot};
use crate::pipeline::wait::Hold;

/// What the reading loop does next.
pub(super) enum Step {
    /// The item is accounted for.
    Advance,
    /// Look at the same item again.
    Again,
    /// End this turn.
    Yield(Option<Hold>),
}

/// The first offset that is not to be read.
pub(super) fn limit(state: &PartitionState, parts: &InputParts, reach: Reach) -> i64 {
    let end = (parts.end_offsets.as_ref()).map_or(i64::MAX, |ends| ends.end(&state.partition));
    match reach {
        Reach::All => end,
        Reach::Rereads => end.min(state.furthest),
    }
}

impl<C: Consume> Input<C> {
    /// Sends the consumer wherever the ledger wants it.
    pub(super) fn seek(&mut self) -> Result<(), KafkaError> {
        let (mut slots, mut targets) = (Vec::new(), Offsets::new());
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
            (self.ledger).set_position(slot, Position::Sought { offset });
        }
        Ok(())
    }

    /// `item` is the end of the log, or stands for the record at that offset.
    #[cold]
    pub(super) fn align(
        &mut self,
        slot: Slot,
        item: &Item<i64>,
        limit: i64,
        reach: Reach,
        now: Instant,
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
                    Err(error) => Ok(Step::Yield(Some(Hold::Kafka(error)))),
                };
            }
            (Position::LogStart, _) => {
                self.ledger.start_at(slot, offset.min(limit));
                return Ok(Step::Again);
            }
            (Position::Seek { .. }, _) => return Ok(Step::Yield(None)),
            // librdkafka falls back on the start of the log if the assignment changes while a
            // predecessor's transaction keeps the group's offset pending.
            (Position::Expected { offset: expected }, Item::Record(_)) if offset < expected => {
                (self.ledger).set_position(slot, Position::Seek { offset: expected });
                return Ok(Step::Yield(None));
            }
            (Position::Expected { offset } | Position::Sought { offset }, _) => offset,
            (Position::Reading { next, .. }, _) => next,
        };
        if offset < next {
            return Ok(self.go_back(slot, next, offset, now));
        }
        if next < offset && next < limit {
            self.check_gap(slot, next, offset)?;
            self.ledger.skip_to(slot, offset.min(limit));
        }
        let next = next.max(offset.min(limit));
        let at_eof = matches!(item, Item::End(_)) && next == offset;
        // What is known of the records past the end must not be applied to new ones there.
        let furthest = self.ledger.state(slot).furthest;
        if at_eof && offset < furthest {
            return Ok(self.go_back(slot, furthest, offset, now));
        }
        (self.ledger).set_position(slot, Position::Reading { next, at_eof });
        if let Item::End(_) = item {
            let partition = &self.ledger.state(slot).partition;
            self.parts.lags.saw_end(partition, offset);
            self.has_met_an_end = true;
        }
        Ok(match at_eof || offset >= limit {
            true => Step::Advance,
            false => Step::Again,
        })
    }

    /// The log is shorter than our offset, as after a restore, and librdkafka has started again.
    fn go_back(&mut self, slot: Slot, from: i64, to: i64, now: Instant) -> Step {
        // Their acknowledgements would move the offset forward again.
        if self.ledger.len() > 0 {
            return Step::Yield(Some(Hold::Deliveries));
        }
        let partition = &self.ledger.state(slot).partition;
        if self.went_back_warning.admit(now).is_some() {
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
        self.ledger.start_at(slot, to);
        Step::Again
    }

    /// Markers, aborted records and compaction leave harmless gaps. A gap that reaches below the
    /// log's start is loss, which librdkafka steps over without a word.
    fn check_gap(&self, slot: Slot, expected: i64, found: i64) -> Result<(), Error> {
        let partition = &self.ledger.state(slot).partition;
        let start = self.consumer.log_start(partition).unwrap_or(0).min(found);
        if start <= expected {
            return Ok(());
        }
        (self.parts.metrics.lost_offsets).inc_by((start - expected) as u64);
        let loss = format!(
            "records were lost: the broker deleted offsets {expected} to {} of {partition} before \
             they were read, which its retention or a deletion does",
            start - 1
        );
        if self.parts.on_lost_offsets == OnLostOffsets::Fail {
            return Err(Error::Failed(format!(
                "{loss}. To carry on from the oldest record left, set [input] on_lost_offsets = \
                 \"continue\""
            )));
        }
        tracing::error!("{loss}");
        Ok(())
    }
}
