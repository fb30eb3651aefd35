//! Queues a consumer's rebalances, so that its owner can drain and commit before each one.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{ClientContext, TopicPartitionList};

use crate::kafka::context::BaseContext;
use crate::kafka::partition_list::partition_list;
use crate::kafka::types::{Partition, Rebalance};

/// A group member's context.
pub(super) struct GroupContext {
    pub base: BaseContext,
    rebalances: Mutex<VecDeque<Rebalance>>,
    is_closing: AtomicBool,
}

impl GroupContext {
    pub(super) fn new(base: BaseContext) -> Self {
        Self {
            base,
            rebalances: Mutex::default(),
            is_closing: AtomicBool::new(false),
        }
    }

    pub(super) fn next_rebalance(&self) -> Option<Rebalance> {
        self.rebalances.lock().pop_front()
    }

    /// Makes later rebalances apply at once, since nothing reads the queue while the client closes.
    pub(super) fn close(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }
}

impl ClientContext for GroupContext {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        self.base.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.base.error(error, reason);
    }
}

impl ConsumerContext for GroupContext {
    fn rebalance(
        &self,
        client: &BaseConsumer<Self>,
        kind: RDKafkaRespErr,
        list: &mut TopicPartitionList,
    ) {
        let entries = list.elements();
        let partitions = entries
            .iter()
            .map(|e| Partition::new(e.topic(), e.partition()))
            .collect();
        let rebalance = match kind {
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS => Rebalance::Assign(partitions),
            _ => Rebalance::Revoke(partitions),
        };
        if self.is_closing.load(Ordering::Relaxed) {
            let _ = apply(client, &rebalance);
        } else {
            self.rebalances.lock().push_back(rebalance);
        }
    }
}

pub(super) fn apply(client: &BaseConsumer<GroupContext>, rebalance: &Rebalance) -> KafkaResult<()> {
    let is_incremental = matches!(client.rebalance_protocol(), RebalanceProtocol::Cooperative);
    match (rebalance, is_incremental) {
        (Rebalance::Assign(added), true) => client.incremental_assign(&partition_list(added)),
        (Rebalance::Assign(all), false) => client.assign(&partition_list(all)),
        (Rebalance::Revoke(gone), true) => client.incremental_unassign(&partition_list(gone)),
        (Rebalance::Revoke(_), false) => client.unassign(),
    }
}
