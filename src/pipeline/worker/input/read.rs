//! Fetches batches, and hands their records to the dispatcher.

use std::time::Duration;

use lakekey_core::enrich::Message;
use lakekey_core::table::Origin;

use super::position::{Step, limit_of};
use super::state::{Input, Reach};
use crate::error::Error;
use crate::kafka::{Consume, InputRecord, Item};
use crate::pipeline::worker::ledger::{Ledger, Position, Slot};
use crate::pipeline::worker::wait::WaitReason;
use crate::telemetry::metrics::RecordMetrics;
use crate::time::Moment;

/// A record on its way through a worker.
pub(crate) struct Consumed<'a, R> {
    pub record: &'a R,
    pub slot: Slot,
    /// The record's original position. In a replay, that is not where it was read.
    pub origin: Origin<'a>,
    pub now: Moment,
}

impl<C: Consume> Input<C> {
    /// Takes the next batch unless part of one is unread, waiting up to `wait` for it.
    pub(crate) fn fetch(&mut self, wait: Duration) -> Option<WaitReason> {
        let wait_reason = self.seek().err().map(WaitReason::Kafka);
        if wait_reason.is_none() {
            self.consumer.fetch(wait);
        }
        wait_reason
    }

    /// The hot loop: gives each record of the batch to `take`, which enters it in the ledger or
    /// says what it has to wait for. An error ends the run.
    pub(crate) fn read(
        &mut self,
        now: Moment,
        reach: Reach,
        mut take: impl FnMut(
            &mut Ledger<RecordMetrics>,
            Consumed<'_, C::Record<'_>>,
        ) -> Result<Option<WaitReason>, Error>,
    ) -> Result<Option<WaitReason>, Error> {
        let mut current = None;
        loop {
            let Some((partition, is_same, item)) = self.consumer.peek() else {
                return Ok(None);
            };
            let ledger = &mut self.ledger;
            let parts = &mut self.parts;
            if !is_same || current.is_none() {
                let limit = |slot| limit_of(ledger.state(slot), parts, reach);
                current = ledger.find(partition).map(|slot| (slot, limit(slot)));
            }
            let unexpected = match (current, item) {
                (None, _) | (_, Item::Failed) => None,
                (_, Item::Unreadable(why)) => {
                    let message = format!("{partition} holds an unreadable batch: {why}");
                    return Err(Error::Failed(message));
                }
                (Some((slot, limit)), Item::End(end)) => Some((slot, limit, Item::End(end))),
                (Some((slot, limit)), Item::Record(record)) => {
                    let offset = record.offset();
                    let state = ledger.state(slot);
                    if offset >= limit.min(state.notes.checked_until)
                        || !matches!(state.position, Position::Reading { next, .. } if next == offset)
                    {
                        Some((slot, limit, Item::Record(offset)))
                    } else {
                        let origin = match &mut parts.replay {
                            Some(replay) => replay.origin(slot, offset, &record, now.instant),
                            None => Some(Origin {
                                topic: &partition.topic,
                                partition: partition.number,
                                offset,
                            }),
                        };
                        if let Some(origin) = origin {
                            let consumed = Consumed {
                                record: &record,
                                slot,
                                origin,
                                now,
                            };
                            if let Some(wait_reason) = take(ledger, consumed)? {
                                return Ok(Some(wait_reason));
                            }
                        } else {
                            ledger.skip_to(slot, offset + 1);
                        }
                        None
                    }
                }
            };
            let step = match unexpected {
                None => Step::Advance,
                Some((slot, limit, item)) => {
                    current = None;
                    self.align(slot, &item, limit, reach, now)?
                }
            };
            match step {
                Step::Advance => self.consumer.advance(),
                Step::Again => {}
                Step::Yield(wait_reason) => return Ok(wait_reason),
            }
        }
    }

    /// Calls `prefetch` once for each record that is fetched but not yet read.
    pub(crate) fn look_ahead(&mut self, mut prefetch: impl FnMut(&Message<'_>)) {
        let replay = self.parts.replay.as_ref();
        self.consumer.look_ahead(|topic, record| {
            let origin = match replay {
                Some(replay) => replay.own_origin(record),
                // Only the topic affects a schema or a path.
                None => Some(Origin {
                    topic,
                    partition: 0,
                    offset: record.offset(),
                }),
            };
            if let Some(origin) = origin {
                prefetch(&record.message(origin));
            }
        });
    }
}
