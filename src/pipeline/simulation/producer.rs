//! An idempotent producer of the model, and the brokers that take its requests.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use lakekey_core::enrich::OutputRecord;

use super::checks::Write;
use super::consumer::Consumer;
use super::faults::Fault;
use super::instance::{DEAD_LETTERS, LIMIT};
use super::log::{Kind, Record};
use super::transactions::Client;
use super::world::{Shared, World, trace};
use crate::error::Error;
use crate::kafka::{
    BatchSize, Commits, DeliveryError, KafkaError, Produce, SendError, SizeLimit, TopicHandle,
    TransactionError, Undelivered,
};

const MAX_IN_FLIGHT: usize = 3;
const QUEUE_LIMIT: usize = 40;

type Report = (usize, Result<(), Undelivered>);

struct Message {
    token: usize,
    sequence: u64,
    write: Write,
    may_be_written: bool,
}

/// One producer's traffic to one partition. It keeps its order; different partitions' does not.
#[derive(Default)]
struct Channel {
    queue: VecDeque<Message>,
    requests: VecDeque<Vec<Message>>,
    responses: VecDeque<Vec<Report>>,
    sent: u64,
    /// The sequence numbers that the broker has taken.
    written: BTreeSet<u64>,
}

/// One producer, from its creation until its last request has landed.
#[derive(Default)]
pub struct Session {
    topics: Vec<String>,
    channels: BTreeMap<(TopicHandle, u32), Channel>,
    /// The channels that have anything under way.
    busy: Vec<(TopicHandle, u32)>,
    reports: Vec<Report>,
    unreported: usize,
    /// After one failure it sends nothing more.
    pub has_failed: bool,
    pub transactions: Option<Client>,
}

fn failed(messages: impl IntoIterator<Item = Message>, error: &DeliveryError) -> Vec<Report> {
    let report = |message: Message| {
        let (error, may_be_written) = (error.clone(), message.may_be_written);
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

impl Session {
    fn purge_queue(&mut self) {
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

/// What a broker did with a request.
enum Answer {
    Written,
    Retry,
    Failed(DeliveryError),
}

impl World {
    pub fn step_producers(&mut self) {
        for id in 0..self.sessions.len() {
            if self.sessions[id].busy.is_empty() {
                continue;
            }
            for key in std::mem::take(&mut self.sessions[id].busy) {
                let mut channel = self.sessions[id].channels.remove(&key).unwrap_or_default();
                let had_failed = self.sessions[id].has_failed;
                self.step_channel(id, key, &mut channel);
                let session = &mut self.sessions[id];
                if channel.queue.len() + channel.requests.len() + channel.responses.len() > 0 {
                    session.busy.push(key);
                }
                session.channels.insert(key, channel);
                if session.has_failed && !had_failed {
                    session.purge_queue();
                }
            }
        }
    }

    fn step_channel(
        &mut self,
        id: usize,
        (topic, partition): (TopicHandle, u32),
        channel: &mut Channel,
    ) {
        let session = &mut self.sessions[id];
        let topic = &session.topics[topic];
        match self.random.u32(..400) {
            // librdkafka keeps the records of a deleted topic, mostly for ever.
            0 if self.deleted_topics.contains(topic) && !channel.queue.is_empty() => {
                let (topic, partition) = (topic.clone(), partition as i32);
                let error = DeliveryError::UnknownPartition { topic, partition };
                session
                    .reports
                    .extend(failed(channel.queue.drain(..), &error));
                session.has_failed = true;
            }
            0..100 if !self.deleted_topics.contains(topic) => {
                while !session.has_failed
                    && !channel.queue.is_empty()
                    && channel.requests.len() < MAX_IN_FLIGHT
                {
                    let size = self.random.usize(1..=channel.queue.len().min(5));
                    channel
                        .requests
                        .push_back(channel.queue.drain(..size).collect());
                }
            }
            100..200 => self.serve_requests(id, channel),
            200..300 => session
                .reports
                .extend(channel.responses.pop_front().into_iter().flatten()),
            _ => {}
        }
    }

    /// Serves one request. After a retry the client lets the others come back before it goes on.
    fn serve_requests(&mut self, id: usize, channel: &mut Channel) {
        let mut retries = Vec::new();
        while let Some(mut request) = channel.requests.pop_front() {
            match self.answer(id, channel, &mut request) {
                Answer::Written => {
                    (channel.responses)
                        .push_back(request.iter().map(|m| (m.token, Ok(()))).collect());
                }
                Answer::Retry => retries.append(&mut request),
                Answer::Failed(DeliveryError::Purged) if !retries.is_empty() => {
                    retries.append(&mut request)
                }
                Answer::Failed(error) => {
                    trace!(
                        self,
                        "producer {id}: {} records fail: {error}",
                        request.len()
                    );
                    channel.responses.push_back(failed(request, &error));
                    self.sessions[id].has_failed = true;
                }
            }
            if retries.is_empty() {
                break;
            }
        }
        for message in retries.into_iter().rev() {
            channel.queue.push_front(message);
        }
    }

    fn answer(&mut self, id: usize, channel: &mut Channel, request: &mut [Message]) -> Answer {
        let topic = &request[0].write.topic;
        let is_too_large = |message: &Message| message.write.record.event.kind == Kind::TooLarge;
        if topic != DEAD_LETTERS && request.iter().any(is_too_large) {
            let (message, is_too_large) = ("too large".into(), true);
            return Answer::Failed(match request.len() {
                1 => DeliveryError::Record(message),
                _ => DeliveryError::Batch {
                    message,
                    is_too_large,
                },
            });
        }
        if self.deleted_topics.contains(topic) || self.strikes(Fault::RetriedRequest) {
            return Answer::Retry;
        }
        if self.is_fenced(id) {
            return Answer::Failed(DeliveryError::Kafka(KafkaError::transient("fenced")));
        }
        // A broker that knows nothing of a producer takes any sequence number.
        let first_new = request
            .iter()
            .find(|m| !channel.written.contains(&m.sequence));
        if (first_new.zip(channel.written.last())).is_some_and(|(m, last)| m.sequence != last + 1) {
            return Answer::Failed(DeliveryError::Purged);
        }
        let has_failed = self.strikes(Fault::FailedDelivery);
        let is_written = !has_failed || self.one_in(2);
        for message in request.iter_mut() {
            message.may_be_written = true;
            if is_written && channel.written.insert(message.sequence) {
                self.write(id, message.write.clone());
            }
        }
        if has_failed {
            Answer::Failed(DeliveryError::Kafka(KafkaError::transient(
                "the request timed out",
            )))
        } else if self.strikes(Fault::LostAcknowledgement) {
            Answer::Retry
        } else {
            Answer::Written
        }
    }
}

pub struct Producer {
    world: Shared,
    session: usize,
}

impl Producer {
    pub fn new(world: &Shared, transactions: Option<Client>) -> Self {
        let sessions = &mut world.borrow_mut().sessions;
        sessions.push(Session {
            transactions,
            ..Session::default()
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

/// A full queue between a delete's copy and its dead letter would be rare by chance.
fn is_squeezed(record: &Record) -> bool {
    record.event.kind == Kind::IncompleteDelete && record.event.id.is_multiple_of(2)
}

impl Produce for Producer {
    type Consumer = Consumer;
    type Parked = Record;

    fn renew(&mut self, _: BatchSize) -> Result<(), Error> {
        let transactions = self.world.borrow().sessions[self.session]
            .transactions
            .as_ref()
            .map(Client::renewed);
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
        self.send_parked((topic, record.partition), &mut source.clone(), &[], token)
    }

    fn park(_: &OutputRecord<'_>, source: &Record, _: &mut Vec<u8>) -> Record {
        source.clone()
    }

    fn bytes(_: &OutputRecord<'_>, source: &Record) -> usize {
        match source.event.kind {
            Kind::TooLarge => LIMIT.max_message_bytes + 1,
            // Large enough not to be gathered.
            _ if is_squeezed(source) || source.event.id.is_multiple_of(3) => 10_000,
            _ => 1,
        }
    }

    /// Some records are so near the limit that only the broker can tell.
    fn excess(&self, record: &OutputRecord<'_>, source: &Record, _: SizeLimit) -> Option<usize> {
        (!source.event.id.is_multiple_of(4)).then(|| Self::bytes(record, source))
    }

    fn send_parked(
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
        if session.unreported >= if is_squeezed(source) { 1 } else { QUEUE_LIMIT } {
            return Err(SendError::QueueFull);
        }
        assert!(
            session.transactions.as_ref().is_none_or(Client::is_open),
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
        (session.has_failed).then(|| KafkaError::transient("a batch has failed"))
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
        (self.world.borrow_mut()).send_offsets(self.session, commits, consumer.member, wait)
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
