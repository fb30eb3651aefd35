//! The reading end of a worker: its consumer, the partitions that it owns, and their progress.

mod checkpoint;
mod end_offsets;
mod offsets;
mod position;
mod replay;
mod start;
mod topic_ids;
mod unreplayed;

use std::sync::Arc;
use std::time::Duration;

use lakekey_core::enrich::Message;
use lakekey_core::table::Origin;

use super::lags::Lags;
use super::ledger::{Ledger, PartitionState, Position, Slot};
use super::wait::Hold;
use crate::config::OnLostOffsets;
use crate::error::Error;
use crate::kafka::{Consume, InputRecord, Item, Partition, Rebalance};
use crate::telemetry::metrics::{Metrics, Receipt};
use crate::time::{Moment, Throttle};
#[cfg(test)]
pub(super) use checkpoint::Checkpoint;
pub(super) use end_offsets::EndOffsets;
pub(super) use offsets::PendingCommit;
use position::Step;
pub(super) use replay::Replay;
pub(crate) use start::{Beginning, Starter};
pub(super) use topic_ids::TopicIds;
pub(crate) use unreplayed::Unreplayed;

/// What an [`Input`] is given.
pub(super) struct InputParts {
    pub worker: usize,
    pub on_lost_offsets: OnLostOffsets,
    /// `None` for a run that follows its input.
    pub end_offsets: Option<Arc<EndOffsets>>,
    /// Set when the input is a dead-letter topic.
    pub replay: Option<Replay>,
    pub topic_ids: Arc<TopicIds>,
    pub lags: Arc<Lags>,
    pub metrics: Metrics,
}

/// A record on its way through a worker.
pub(super) struct Consumed<'a, R> {
    pub record: &'a R,
    pub slot: Slot,
    /// Where it came from at first, which in a replay is not where it was read.
    pub origin: Origin<'a>,
    pub now: Moment,
}

/// How far to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    /// To the end of a bounded run, or for ever.
    All,
    /// Only what has been read before. Once used, it must be used for good.
    Rereads,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Membership {
    Outside,
    Joining,
    Joined,
}

pub(super) struct Input<C> {
    pub consumer: C,
    pub ledger: Ledger<Receipt>,
    /// Whether some partition has been read to its end since this was last cleared.
    pub has_met_an_end: bool,
    membership: Membership,
    parts: InputParts,
    went_back_warning: Throttle,
}

impl<C: Consume> Input<C> {
    pub(super) fn new(consumer: C, parts: InputParts) -> Self {
        Self {
            consumer,
            ledger: Ledger::new(),
            has_met_an_end: false,
            membership: Membership::Outside,
            parts,
            went_back_warning: Throttle::default(),
        }
    }

    pub(super) fn join(&mut self) -> Result<(), Error> {
        if self.membership == Membership::Outside {
            self.consumer.subscribe()?;
            self.membership = Membership::Joining;
        }
        Ok(())
    }

    /// Leaves the partitions to the other members.
    pub(super) fn leave(&mut self) {
        if self.membership != Membership::Outside {
            self.consumer.unsubscribe();
            self.membership = Membership::Outside;
        }
    }

    pub(super) fn has_joined(&self) -> bool {
        self.membership == Membership::Joined
    }

    pub(super) fn is_replay(&self) -> bool {
        self.parts.replay.is_some()
    }

    pub(super) fn assign(&mut self, added: Vec<Partition>) -> Result<(), Error> {
        for partition in &added {
            self.ledger.assign(partition.clone());
            self.parts.lags.assign(partition);
        }
        if self.membership == Membership::Joining {
            self.membership = Membership::Joined;
        }
        self.announce("assigned", &added);
        Ok(self.consumer.apply(&Rebalance::Assign(added))?)
    }

    /// Gives partitions up, with whatever is uncommitted in them.
    pub(super) fn revoke(&mut self, gone: Vec<Partition>) -> Result<(), Error> {
        for partition in &gone {
            self.ledger.revoke(partition);
            self.parts.lags.revoke(partition);
        }
        let is_lost = self.consumer.has_lost_assignment();
        if is_lost && self.has_joined() {
            self.membership = Membership::Joining;
        }
        self.announce(if is_lost { "lost" } else { "revoked" }, &gone);
        Ok(self.consumer.apply(&Rebalance::Revoke(gone))?)
    }

    fn announce(&self, event: &str, partitions: &[Partition]) {
        let InputParts {
            worker, metrics, ..
        } = &self.parts;
        if !partitions.is_empty() {
            metrics.rebalances.with_label_values(&[event]).inc();
            let owned = self.ledger.partitions().count();
            tracing::info!(
                worker,
                owned,
                "{} input partitions {event}",
                partitions.len()
            );
        }
    }

    /// Takes the next batch unless part of one is unread, waiting up to `wait` for it.
    pub(super) fn fetch(&mut self, wait: Duration) -> Option<Hold> {
        let hold = self.seek().err().map(Hold::Kafka);
        if hold.is_none() {
            self.consumer.fetch(wait);
        }
        hold
    }

    /// The hot loop: gives each record of the batch to `take`, which enters it in the ledger or
    /// says what it has to wait for. An error ends the run.
    pub(super) fn read(
        &mut self,
        now: Moment,
        reach: Reach,
        mut take: impl FnMut(
            &mut Ledger<Receipt>,
            Consumed<'_, C::Record<'_>>,
        ) -> Result<Option<Hold>, Error>,
    ) -> Result<Option<Hold>, Error> {
        let mut current = None;
        loop {
            let Some((partition, is_same, item)) = self.consumer.peek() else {
                return Ok(None);
            };
            let (ledger, parts) = (&mut self.ledger, &mut self.parts);
            if !is_same || current.is_none() {
                let limit = |slot| position::limit(ledger.state(slot), parts, reach);
                current = ledger.find(partition).map(|slot| (slot, limit(slot)));
            }
            let found = match (current, item) {
                (None, _) | (_, Item::Failed) => None,
                (_, Item::Unreadable(why)) => {
                    let message = format!("{partition} holds an unreadable batch: {why}");
                    return Err(Error::Failed(message));
                }
                (Some((slot, limit)), Item::End(end)) => Some((slot, limit, Item::End(end))),
                (Some((slot, limit)), Item::Record(record)) => {
                    let offset = record.offset();
                    let position = ledger.state(slot).position;
                    if offset >= limit
                        || !matches!(position, Position::Reading { next, .. } if next == offset)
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
                        let consumed = origin.map(|origin| Consumed {
                            record: &record,
                            slot,
                            origin,
                            now,
                        });
                        match consumed
                            .map(|consumed| take(ledger, consumed))
                            .transpose()?
                        {
                            None => ledger.skip_to(slot, offset + 1),
                            Some(None) => {}
                            Some(hold) => return Ok(hold),
                        }
                        None
                    }
                }
            };
            let step = match found {
                None => Step::Advance,
                Some((slot, limit, item)) => {
                    current = None;
                    self.align(slot, &item, limit, reach, now.instant)?
                }
            };
            match step {
                Step::Advance => self.consumer.advance(),
                Step::Again => {}
                Step::Yield(hold) => return Ok(hold),
            }
        }
    }

    /// Shows the records that are still to come, as far as they are at hand, each once.
    pub(super) fn look_ahead(&mut self, mut preview: impl FnMut(&Message<'_>)) {
        let replay = self.parts.replay.as_ref();
        self.consumer.look_ahead(|topic, record| {
            let origin = match replay {
                Some(replay) => replay.own_origin(record),
                // Only the topic bears on a schema or a path.
                None => Some(Origin {
                    topic,
                    partition: 0,
                    offset: record.offset(),
                }),
            };
            if let Some(origin) = origin {
                preview(&record.message(origin));
            }
        });
    }

    /// How many offsets of the owned partitions are unread, once each has been fetched.
    pub(super) fn backlog(&self) -> Option<i64> {
        let unread = |(_, state): (Slot, &PartitionState)| match state.position {
            Position::Reading { at_eof: true, .. } => Some(0),
            position => {
                Some((self.consumer.log_end(&state.partition)? - position.offset()?).max(0))
            }
        };
        self.ledger.partitions().map(unread).sum()
    }

    /// Whether a bounded run has read all that it has to of the owned partitions.
    pub(super) fn has_read_to_the_end(&self) -> bool {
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

    pub(super) fn publish_lags(&self) {
        let InputParts { lags, metrics, .. } = &self.parts;
        for (_, state) in self.ledger.partitions() {
            if state.position != Position::Unknown {
                lags.advance(metrics, &state.partition, state.finished);
            }
        }
    }
}
