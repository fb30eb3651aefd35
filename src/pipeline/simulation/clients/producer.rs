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
use crate::pipeline::simulation::model::input::{Event, EventKind, INPUT, Record};
use crate::pipeline::simulation::model::oracle::{Sent, Write};
use crate::pipeline::simulation::model::output::LIMIT;
use crate::pipeline::simulation::model::session::{Message, ProducerSession};
use crate::pipeline::simulation::model::state::StateRecord;
use crate::pipeline::simulation::model::table::Row;
use crate::pipeline::simulation::model::transactions::TransactionClient;
use crate::pipeline::simulation::model::world::SharedWorld;
use crate::state::StateKey;

const QUEUE_LIMIT: usize = 40;

pub struct Producer {
    world: SharedWorld,
    session: usize,
    /// The group member whose records it sends.
    member: usize,
}

impl Producer {
    pub fn new(
        world: &SharedWorld,
        member: usize,
        transactions: Option<TransactionClient>,
    ) -> Self {
        let sessions = &mut world.borrow_mut().sessions;
        sessions.push(ProducerSession {
            transactions,
            ..ProducerSession::default()
        });
        Self {
            world: world.clone(),
            session: sessions.len() - 1,
            member,
        }
    }

    fn queue(
        &mut self,
        (topic, partition): (TopicHandle, u32),
        write: Sent,
        token: usize,
    ) -> Result<(), SendError> {
        let world = &mut *self.world.borrow_mut();
        if world.sessions[self.session].has_failed && !world.strikes(Fault::StrandedRecord) {
            return Err(SendError::Failed(DeliveryError::Purged));
        }
        let session = &mut world.sessions[self.session];
        let limit = match &write {
            Sent::Event(write) if meets_full_queue(&write.record) => 1,
            _ => QUEUE_LIMIT,
        };
        if session.unreported >= limit {
            return Err(SendError::QueueFull);
        }
        let transactions = session.transactions.as_ref();
        assert!(
            transactions.is_none_or(|client| client.is_open),
            "a write outside a transaction"
        );
        if let Sent::Event(write) = &write {
            world.oracle.sent(write);
        }
        let key = (topic, partition);
        let channel = session.channels.entry(key).or_default();
        channel.queue.push_back(Message {
            token,
            sequence: channel.sent,
            write,
            may_be_written: false,
            offset: -1,
        });
        channel.sent += 1;
        session.unreported += 1;
        if !session.busy.contains(&key) {
            session.busy.push(key);
        }
        Ok(())
    }

    fn state_record(&self, record: &OutputRecord<'_>) -> StateRecord {
        let key = record.key.unwrap();
        let (_, input) = StateKey::parse(key).place_in(INPUT).unwrap();
        let assignment = self.world.borrow().oracle.assignments[&(self.member, input)];
        StateRecord {
            key: key.into(),
            value: record.value.map(Vec::from),
            partition: record.partition,
            input,
            tenure: (assignment, self.session),
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.world.borrow_mut().sessions[self.session].close();
    }
}

/// Selects records that find the queue full between their two writes, which chance would seldom
/// arrange.
fn meets_full_queue(record: &Record) -> bool {
    let Event { kind, id, .. } = *record.event;
    kind == EventKind::IncompleteDelete && id.is_multiple_of(2) || id.is_multiple_of(23)
}

impl Produce for Producer {
    type Consumer = Consumer;
    type Buffered = (Record, Option<Row>);

    fn renew(&mut self, _: BatchSize) -> Result<(), Error> {
        let transactions = self.world.borrow().sessions[self.session]
            .transactions
            .as_ref()
            .map(TransactionClient::renewed);
        *self = Self::new(&self.world, self.member, transactions);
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
        let place = (topic, record.partition);
        let Some(source) = source else {
            return self.queue(place, Sent::State(self.state_record(record)), token);
        };
        let mut buffered = Self::buffer(record, source, &mut Vec::new());
        self.send_buffered(place, &mut buffered, &[], token)
    }

    fn buffer(record: &OutputRecord<'_>, source: &Record, _: &mut Vec<u8>) -> Self::Buffered {
        (source.clone(), record.value.and_then(Row::decode))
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
        (source, row): &mut Self::Buffered,
        _: &[u8],
        token: usize,
    ) -> Result<(), SendError> {
        let write = Write {
            record: source.clone(),
            topic: self.world.borrow().sessions[self.session].topics[topic].clone(),
            partition,
            row: row.clone(),
            tenure: (source.assignment, self.session),
        };
        self.queue((topic, partition), Sent::Event(write), token)
    }

    fn flush_now(&mut self) {}

    fn purge_queue(&mut self) {
        self.world.borrow_mut().sessions[self.session].purge_queue();
    }

    fn poll(&mut self, wait: Duration, mut take: impl FnMut(usize, Result<i64, Undelivered>)) {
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
