//! The state of transactions, at the coordinator and in each producer.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::oracle::Write;
use super::state::StateRecord;
use crate::kafka::{Commits, Partition};

pub const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(10);

/// The indexes of the instance and of its worker.
pub type TransactionalId = (usize, usize);

pub struct Transaction {
    pub began: Duration,
    pub writes: Vec<Write>,
    /// Each with its offset in the state topic, and that topic's incarnation.
    pub states: Vec<(StateRecord, usize, u128)>,
    pub offsets: Option<(usize, Commits)>,
}

#[derive(Default)]
pub struct Coordinator {
    pub epochs: BTreeMap<TransactionalId, u64>,
    pub open: BTreeMap<TransactionalId, Transaction>,
    /// Commit requests that are held up in the network, each with its epoch.
    pub delayed_commits: Vec<(TransactionalId, u64)>,
    pub denied_instances: BTreeSet<usize>,
}

impl Coordinator {
    /// Whether an open transaction is about to move the partition's offset.
    pub fn holds_offsets_of(&self, partition: &Partition) -> bool {
        let mut offsets = self.open.values().filter_map(|t| t.offsets.as_ref());
        offsets.any(|(_, commits)| commits.contains_key(partition))
    }

    /// Aborts the open transactions of some ids, and refuses their present producers from now on.
    pub fn fence(&mut self, is_hit: impl Fn(TransactionalId) -> bool) {
        self.open.retain(|id, _| !is_hit(*id));
        self.epochs
            .iter_mut()
            .filter(|(id, _)| is_hit(**id))
            .for_each(|(_, epoch)| *epoch += 1);
    }
}

/// A producer's side of its transactions.
pub struct TransactionClient {
    pub id: TransactionalId,
    pub epoch: Option<u64>,
    pub is_open: bool,
    /// When the unanswered call began, and when it will be answered.
    pub call: Option<(Duration, Duration)>,
    /// The generation that the unanswered offsets were sent in.
    pub generation: Option<u64>,
}

impl TransactionClient {
    pub fn new(id: TransactionalId) -> Self {
        Self {
            id,
            epoch: None,
            is_open: false,
            call: None,
            generation: None,
        }
    }

    pub fn renewed(&self) -> Self {
        Self::new(self.id)
    }
}
