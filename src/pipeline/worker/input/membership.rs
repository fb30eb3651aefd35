//! Joins and leaves the consumer group, and applies its rebalances.

use super::state::{Input, InputParts, Membership};
use crate::error::Error;
use crate::kafka::{Consume, Partition, Rebalance};

impl<C: Consume> Input<C> {
    pub(crate) fn join(&mut self) -> Result<(), Error> {
        if self.membership == Membership::Outside {
            self.consumer.subscribe()?;
            self.membership = Membership::Joining;
        }
        Ok(())
    }

    /// Leaves the partitions to the other members.
    pub(crate) fn leave(&mut self) {
        if self.membership != Membership::Outside {
            self.consumer.unsubscribe();
            self.membership = Membership::Outside;
        }
    }

    pub(crate) fn assign(&mut self, added: Vec<Partition>) -> Result<(), Error> {
        for partition in &added {
            self.ledger.assign(partition.clone());
            self.parts.lags.assign(partition);
        }
        self.paused_for = None;
        if self.membership == Membership::Joining {
            self.membership = Membership::Joined;
        }
        self.announce("assigned", &added);
        Ok(self.consumer.apply(&Rebalance::Assign(added))?)
    }

    /// Gives partitions up, with whatever is uncommitted in them.
    pub(crate) fn revoke(&mut self, gone: Vec<Partition>) -> Result<(), Error> {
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
}
