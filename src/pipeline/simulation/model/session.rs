//! An idempotent producer's queues, requests and delivery reports.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::oracle::Sent;
use super::transactions::TransactionClient;
use crate::kafka::{DeliveryError, TopicHandle, Undelivered};

pub type DeliveryReport = (usize, Result<i64, Undelivered>);

pub struct Message {
    pub token: usize,
    pub sequence: u64,
    pub write: Sent,
    pub may_be_written: bool,
    /// The offset that the broker has given it, in the state topic.
    pub offset: i64,
}

/// One producer's traffic to one partition. Order is kept within a channel, but not across them.
#[derive(Default)]
pub struct Channel {
    pub queue: VecDeque<Message>,
    pub requests: VecDeque<Vec<Message>>,
    pub responses: VecDeque<Vec<DeliveryReport>>,
    pub sent: u64,
    /// The sequence numbers that the broker has taken.
    pub written: BTreeSet<u64>,
}

/// One producer, from its creation until its last request has landed.
#[derive(Default)]
pub struct ProducerSession {
    pub topics: Vec<String>,
    pub channels: BTreeMap<(TopicHandle, u32), Channel>,
    /// The channels that have anything under way.
    pub busy: Vec<(TopicHandle, u32)>,
    pub reports: Vec<DeliveryReport>,
    pub unreported: usize,
    /// A producer sends nothing more after its first failure.
    pub has_failed: bool,
    pub transactions: Option<TransactionClient>,
}

pub fn failed(
    messages: impl IntoIterator<Item = Message>,
    error: &DeliveryError,
) -> Vec<DeliveryReport> {
    let report = |message: Message| {
        let error = error.clone();
        let may_be_written = message.may_be_written;
        (
            message.token,
            Err(Undelivered {
                error,
                may_be_written,
            }),
        )
    };
    messages.into_iter().map(report).collect()
}

impl ProducerSession {
    pub fn purge_queue(&mut self) {
        for channel in self.channels.values_mut() {
            self.reports
                .extend(failed(channel.queue.drain(..), &DeliveryError::Purged));
        }
    }

    /// The producer is gone, but what is on the wire may still land.
    pub fn close(&mut self) {
        self.purge_queue();
        self.has_failed = true;
    }
}
