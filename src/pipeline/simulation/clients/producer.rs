//! A mock producer, over its session in the model.

use std::time::Duration;

use lakekey_core::enrich::OutputRecord;

use super::consumer::Consumer;
use crate::error::Error;
use crate::kafka::{
    BatchSize, Commits, DeliveryError, KafkaError, Produce, SendError, SizeLimit, TopicHandle,
    TransactionError, Undelivered,
};
use crate::pipeline::simulation::model::faults::Fault;
use crate::pipeline::simulation::model::input::{EventKind, Record};
use crate::pipeline::simulation::model::oracle::Write;
use crate::pipeline::simulation::model::output::LIMIT;
use crate::pipeline::simulation::model::session::{Message, ProducerSession};
use crate::pipeline::simulation::model::transactions::TransactionClient;
use crate::pipeline::simulation::model::world::SharedWorld;

const QUEUE_LIMIT: usize = 40;

pub struct Producer {
    world: SharedWorld,
    session: usize,
}

impl Producer {
    pub fn new(world: &SharedWorld, transactions: Option<TransactionClient>) -> Self {
        let sessions = &mut world.borrow_mut().sessions;
        sessions.push(ProducerSession {
            transactions,
            ..ProducerSession::default()
        });
        Self {
            world: world.clone(),
            session: sessions.len() - 1,
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.world.borrow_mut().sessions[self.session].close();
    }
}

/// Selects deletes that find the queue full between their two writes, which chance would seldom
/// arrange.
fn meets_full_queue(record: &Record) -> bool {
    record.event.kind == EventKind::IncompleteDelete && record.event.id.is_multiple_of(2)
}

impl Produce for Producer {
    type Consumer = Consumer;
    type Buffered = Record;

    fn renew(&mut self, _: BatchSize) -> Result<(), Error> {
        let transactions = self.world.borrow().sessions[self.session]
            .transactions
            .as_ref()
            .map(TransactionClient::renewed);
        *self = Self::new(&self.world, transactions);
        Ok(())
    }

    fn open(&mut self, topic: &str) -> Result<TopicHandle, Error> {
        let topics = &mut self.world.borrow_mut().sessions[self.session].topics;
        topics.push(topic.into());
        Ok(topics.len() - 1)
    }

    fn send(
        &mut self,
        topic: TopicHandle,
        record: &OutputRecord<'_>,
        source: Option<&Record>,
        token: usize,
    ) -> Result<(), SendError> {
        let source = source.expect("a worker sends only what it read");
        self.send_buffered((topic, record.partition), &mut source.clone(), &[], token)
    }

    fn buffer(_: &OutputRecord<'_>, source: &Record, _: &mut Vec<u8>) -> Record {
        source.clone()
    }

    fn bytes(_: &OutputRecord<'_>, source: &Record) -> usize {
        match source.event.kind {
            EventKind::TooLarge => LIMIT.max_message_bytes + 1,
            // Too large to be buffered.
            _ if meets_full_queue(source) || source.event.id.is_multiple_of(3) => 10_000,
            _ => 1,
        }
    }

    /// The model does not split a dead letter.
    fn send_in_parts(
        &mut self,
        topic: TopicHandle,
        (record, source): (&OutputRecord<'_>, &Record),
        _: usize,
        token: usize,
    ) -> Result<(), SendError> {
        self.send(topic, record, Some(source), token)
    }

    /// Some records are so near the limit that only the broker can tell.
    fn excess(&self, record: &OutputRecord<'_>, source: &Record, _: SizeLimit) -> Option<usize> {
        (!source.event.id.is_multiple_of(4)).then(|| Self::bytes(record, source))
    }

    fn send_buffered(
        &mut self,
        (topic, partition): (TopicHandle, u32),
        source: &mut Record,
        _: &[u8],
        token: usize,
    ) -> Result<(), SendError> {
        let world = &mut *self.world.borrow_mut();
        if world.sessions[self.session].has_failed && !world.strikes(Fault::StrandedRecord) {
            return Err(SendError::Failed(DeliveryError::Purged));
        }
        let session = &mut world.sessions[self.session];
        if session.unreported
            >= if meets_full_queue(source) {
                1
            } else {
                QUEUE_LIMIT
            }
        {
            return Err(SendError::QueueFull);
        }
        assert!(
            session
                .transactions
                .as_ref()
                .is_none_or(|client| client.is_open),
            "a write outside a transaction"
        );
        let write = Write {
            record: source.clone(),
            topic: session.topics[topic].clone(),
            partition,
        };
        world.oracle.sent(&write);
        let key = (topic, partition);
        let channel = session.channels.entry(key).or_default();
        channel.queue.push_back(Message {
            token,
            sequence: channel.sent,
            write,
            may_be_written: false,
        });
        channel.sent += 1;
        session.unreported += 1;
        if !session.busy.contains(&key) {
            session.busy.push(key);
        }
        Ok(())
    }

    fn flush_now(&mut self) {}

    fn purge_queue(&mut self) {
        self.world.borrow_mut().sessions[self.session].purge_queue();
    }

    fn poll(&mut self, wait: Duration, mut take: impl FnMut(usize, Result<(), Undelivered>)) {
        let reports = {
            let world = &mut *self.world.borrow_mut();
            let session = &mut world.sessions[self.session];
            session.unreported -= session.reports.len();
            if session.reports.is_empty() {
                world.time += wait;
            }
            std::mem::take(&mut session.reports)
        };
        reports
            .into_iter()
            .for_each(|(token, report)| take(token, report));
    }

    fn recent_error(&self) -> Option<KafkaError> {
        None
    }

    fn fatal_error(&self) -> Option<KafkaError> {
        let session = &self.world.borrow().sessions[self.session];
        session
            .has_failed
            .then(|| KafkaError::transient("a batch has failed"))
    }

    fn init_transactions(&mut self, wait: Duration) -> Result<(), TransactionError> {
        self.world
            .borrow_mut()
            .init_transactions(self.session, wait)
    }

    fn begin_transaction(&mut self) -> Result<(), TransactionError> {
        self.world.borrow_mut().begin_transaction(self.session)
    }

    fn send_offsets(
        &mut self,
        commits: &Commits,
        consumer: &Consumer,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        self.world
            .borrow_mut()
            .send_offsets(self.session, commits, consumer.member, wait)
    }

    fn commit_transaction(&mut self, wait: Duration) -> Result<(), TransactionError> {
        let world = &mut *self.world.borrow_mut();
        assert_eq!(
            world.sessions[self.session].unreported, 0,
            "a commit with reports due"
        );
        world.commit_transaction(self.session, wait)
    }

    fn abort_transaction(&mut self, wait: Duration) -> Result<(), TransactionError> {
        self.world
            .borrow_mut()
            .abort_transaction(self.session, wait)
    }
}
