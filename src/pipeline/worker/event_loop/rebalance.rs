//! Takes assignments, and gives up revoked partitions.

use std::time::Instant;

use super::state::{Revocation, Worker};
use crate::error::Error;
use crate::kafka::{Consume, KafkaError, Partition, Produce, Rebalance};
use crate::pipeline::worker::ledger::Rewind;

impl<P: Produce> Worker<P> {
    pub(super) fn follow_rebalances(&mut self, now: Instant) -> Result<(), Error> {
        if self.revoking.is_none() {
            match self.parts.input.consumer.next_rebalance() {
                None => {}
                Some(Rebalance::Assign(added)) => {
                    self.drop_state(&added);
                    self.parts.input.assign(added)?;
                }
                Some(Rebalance::Revoke(partitions)) => {
                    self.revoking = Some(Revocation {
                        partitions,
                        by: now + self.parts.committer.time_limit(),
                        has_own_drain: false,
                    });
                }
            }
        }
        let is_lost = || self.parts.input.consumer.has_lost_assignment();
        match &self.revoking {
            Some(r) if r.partitions.is_empty() || now > r.by || is_lost() => self.release(now),
            _ => Ok(()),
        }
    }

    /// Answers a pending revocation, whether or not its partitions are committed.
    pub(super) fn release(&mut self, now: Instant) -> Result<(), Error> {
        let Some(gone) = self.revoking.take().map(|r| r.partitions) else {
            return Ok(());
        };
        let input = &self.parts.input;
        let mut slots = gone.iter().filter_map(|p| input.ledger.find(p));
        if slots.any(|slot| !input.ledger.is_committed_in(slot) || input.would_repeat_in(slot)) {
            let why = "input partitions were taken away with records uncommitted";
            let is_transactional = self.parts.committer.rewind_to() == Rewind::LastCommit;
            if is_transactional || input.ledger.unanswered() > 0 {
                self.parts.output.withdraw(KafkaError::transient(why));
            }
            if !is_transactional && self.parts.stop.is_requested() {
                self.fail(
                    Error::Failed(format!("{why}, which will be read again")),
                    now,
                );
            }
        }
        self.parts.status.set_wait_reason(None, now);
        self.drop_state(&gone);
        self.parts.input.revoke(gone)
    }

    fn drop_state(&mut self, partitions: &[Partition]) {
        let ledger = &self.parts.input.ledger;
        if let Some(tracker) = &mut self.parts.dispatcher.tracker {
            let slots = partitions.iter().filter_map(|p| ledger.find(p));
            slots.for_each(|slot| tracker.revoke(slot));
        }
    }
}
