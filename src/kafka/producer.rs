//! librdkafka's producer, with its errors sorted by what a worker can do about them.

use std::convert::identity;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use lakekey_core::enrich::OutputRecord;
use rdkafka::ClientContext;
use rdkafka::error::{KafkaError as ClientError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::Producer as _;
use rdkafka::util::Timeout;

use super::batch_size::{Codec, HEADER_FRAMING, SizeLimit, WireRecord};
use super::client::{BatchSize, Produce, TopicHandle};
use super::consumer::Consumer;
use super::context::Context;
use super::error::{DeliveryError, KafkaError, SendError, TransactionError, Undelivered};
use super::event_hubs::COMPRESSION_ADVICE;
use super::ffi::{Header, ParkedRecord, ProducerEvent, Record, Report, TokenProducer};
use super::partition::{Commits, commit_list};
use super::properties::{Delivery, Settings, Side};
use crate::error::Error;

/// A producer for use on one thread. Dropping it gives up whatever is not yet acknowledged.
pub(crate) struct Producer {
    inner: TokenProducer<Context>,
    settings: Settings,
    delivery: Delivery,
    codec: Codec,
    /// Set while a call of `send_offsets` is unanswered.
    offsets_answer: Option<Receiver<KafkaResult<()>>>,
}

impl Producer {
    pub(crate) fn new(settings: &Settings, delivery: Delivery) -> Result<Self, Error> {
        let config = settings.producer(&delivery);
        let client =
            Context::connect(settings, Side::Output, &config, identity).map_err(Error::Usage)?;
        Ok(Self {
            inner: TokenProducer::new(client)
                .ok_or_else(|| Error::Failed("librdkafka made no queue".into()))?,
            settings: settings.clone(),
            delivery,
            codec: Codec::of(&config),
            offsets_answer: None,
        })
    }

    fn context(&self) -> &Context {
        self.inner.client().context()
    }

    #[cold]
    fn undelivered(&self, report: &Report<'_>) -> Undelivered {
        let Report { code, topic, .. } = report;
        let message = match &*report.detail {
            "" => code.to_string(),
            detail => format!("{code}: {detail}"),
        };
        let refusal = |message, is_too_large| match report.is_alone {
            true => DeliveryError::Record(message),
            false => DeliveryError::Batch {
                message,
                is_too_large,
            },
        };
        let error = match code {
            Code::MessageSizeTooLarge | Code::MessageBatchTooLarge => refusal(message, true),
            Code::InvalidRecord | Code::InvalidTimestamp if names_record(&report.detail) => {
                DeliveryError::Record(message)
            }
            Code::InvalidRecord | Code::InvalidTimestamp | Code::InvalidMessage => {
                refusal(message, false)
            }
            Code::InvalidDifferentRecord
            | Code::PurgeQueue
            | Code::PurgeInflight
            | Code::OutOfOrderSequenceNumber
            | Code::Fatal
            | Code::State => DeliveryError::Purged,
            Code::UnknownTopic | Code::UnknownPartition | Code::UnknownTopicOrPartition => {
                DeliveryError::UnknownPartition {
                    topic: topic.to_string(),
                    partition: report.partition,
                }
            }
            Code::UnsupportedCompressionType | Code::UnsupportedForMessageFormat => {
                DeliveryError::Kafka(KafkaError::transient(format!(
                    "cannot deliver a record to {topic}: {message}; {COMPRESSION_ADVICE}"
                )))
            }
            _ => DeliveryError::Kafka(self.context().explain(
                format_args!("deliver a record to {topic}"),
                &ClientError::MessageProduction(*code),
            )),
        };
        // librdkafka calls a refused batch possibly persisted too.
        let is_refused = matches!(
            error,
            DeliveryError::Record(_) | DeliveryError::Batch { .. }
        ) || *code == Code::InvalidDifferentRecord;
        Undelivered {
            error,
            may_be_written: report.is_possibly_persisted && !is_refused,
        }
    }

    #[cold]
    fn unsent(&self, code: Code, topic: TopicHandle, partition: u32) -> SendError {
        match code {
            Code::QueueFull => SendError::QueueFull,
            Code::MessageSizeTooLarge => SendError::Failed(DeliveryError::Record(
                "the record is larger than the producer's message.max.bytes".into(),
            )),
            code => {
                let report = Report {
                    code,
                    detail: "".into(),
                    topic: self.inner.topic_name(topic),
                    partition: partition as i32,
                    is_alone: true,
                    is_possibly_persisted: false,
                };
                SendError::Failed(self.undelivered(&report).error)
            }
        }
    }

    fn transactional(&self, what: &str, outcome: KafkaResult<()>) -> Result<(), TransactionError> {
        outcome.map_err(|error| {
            let explained = self.context().explain(what, &error);
            match error {
                ClientError::Transaction(e)
                    if e.is_retriable() && !e.is_fatal() && !e.txn_requires_abort() =>
                {
                    TransactionError::Pending(explained)
                }
                _ => TransactionError::Failed(explained),
            }
        })
    }
}

impl Produce for Producer {
    type Consumer = Consumer;
    type Parked = ParkedRecord;

    fn renew(&mut self, batches: BatchSize) -> Result<(), Error> {
        let mut delivery = self.delivery.clone();
        if batches == BatchSize::Smaller {
            delivery.max_batch_bytes = (delivery.max_batch_bytes / 4).max(1);
        }
        // The settings were good for the first producer, so this is no usage error.
        *self = Self::new(&self.settings, delivery).map_err(|e| Error::Failed(e.to_string()))?;
        Ok(())
    }

    fn open(&mut self, topic: &str) -> Result<TopicHandle, Error> {
        (self.inner.open(topic))
            .ok_or_else(|| Error::Failed(format!("librdkafka cannot open the topic {topic}")))
    }

    #[inline]
    fn send(
        &mut self,
        topic: TopicHandle,
        record: &OutputRecord<'_>,
        source: Option<&Record<'_>>,
        token: usize,
    ) -> Result<(), SendError> {
        (self.inner.send(topic, record, source, token))
            .map_err(|code| self.unsent(code, topic, record.partition))
    }

    #[inline]
    fn park(record: &OutputRecord<'_>, source: &Record<'_>, space: &mut Vec<u8>) -> ParkedRecord {
        ParkedRecord::new(record, source, space)
    }

    #[inline]
    fn send_parked(
        &mut self,
        place: (TopicHandle, u32),
        record: &mut ParkedRecord,
        space: &[u8],
        token: usize,
    ) -> Result<(), SendError> {
        (self.inner.send_parked(place, record, space, token))
            .map_err(|code| self.unsent(code, place.0, place.1))
    }

    #[inline]
    fn bytes(record: &OutputRecord<'_>, source: &Record<'_>) -> usize {
        let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
        let headers = source.all_headers().chain(added_headers(record));
        let of_headers = headers.map(|(name, value)| HEADER_FRAMING + name.len() + length(value));
        length(record.key) + length(record.value) + of_headers.sum::<usize>()
    }

    fn excess(
        &self,
        record: &OutputRecord<'_>,
        source: &Record<'_>,
        limit: SizeLimit,
    ) -> Option<usize> {
        let is_kept = |(name, _): &Header<'_>| {
            (record.removed_headers.iter()).all(|removed| removed.as_bytes() != *name)
        };
        let kept = source.all_headers().filter(is_kept);
        let headers: Vec<_> = kept.chain(added_headers(record)).collect();
        (self.codec).excess(&WireRecord::new(record.key, record.value, &headers), limit)
    }

    fn flush_now(&mut self) {
        self.inner.flush_now();
    }

    fn purge_queue(&mut self) {
        self.inner.purge_queue();
    }

    fn poll(&mut self, wait: Duration, mut take: impl FnMut(usize, Result<(), Undelivered>)) {
        self.inner.poll(wait, |event| match event {
            ProducerEvent::Delivered { token } => take(token, Ok(())),
            ProducerEvent::Failed { token, report } => take(token, Err(self.undelivered(&report))),
            ProducerEvent::Error(code, reason) => self.context().note(code, reason),
            ProducerEvent::Log(level, facility, line) => self.context().log(level, facility, line),
        });
    }

    fn recent_error(&self) -> Option<KafkaError> {
        self.context().recent()
    }

    fn fatal_error(&self) -> Option<KafkaError> {
        let (code, reason) = self.inner.client().client().fatal_error()?;
        Some(KafkaError::of(code, reason))
    }

    fn init_transactions(&mut self, wait: Duration) -> Result<(), TransactionError> {
        let outcome = self.inner.client().init_transactions(wait);
        self.transactional("start transactions", outcome)
    }

    fn begin_transaction(&mut self) -> Result<(), TransactionError> {
        let outcome = self.inner.client().begin_transaction();
        self.transactional("begin a transaction", outcome)
    }

    /// librdkafka's call ignores its timeout while a coordinator is frozen. It gets a thread of
    /// its own, so that the caller can stay in its group and give up.
    fn send_offsets(
        &mut self,
        commits: &Commits,
        consumer: &Consumer,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        let failed = |why: &str| TransactionError::Failed(KafkaError::transient(why));
        let answer = match self.offsets_answer.take() {
            Some(answer) => answer,
            None => {
                let token = (consumer.fencing_token())
                    .ok_or_else(|| failed("the input partitions were lost"))?;
                let (client, list) = (self.inner.client().clone(), commit_list(commits));
                let (reply, answer) = mpsc::channel();
                let call = move || {
                    let sent = client.send_offsets_to_transaction(&list, &token, Timeout::Never);
                    let _ = reply.send(sent);
                };
                (thread::Builder::new().spawn(call)).map_err(|e| failed(&e.to_string()))?;
                answer
            }
        };
        let what = "add offsets to the transaction";
        let Ok(sent) = answer.recv_timeout(wait) else {
            self.offsets_answer = Some(answer);
            let silence = ClientError::Global(Code::OperationTimedOut);
            let error = self.context().explain(what, &silence);
            return Err(TransactionError::Pending(error));
        };
        self.transactional(what, sent)
    }

    fn commit_transaction(&mut self, wait: Duration) -> Result<(), TransactionError> {
        let outcome = self.inner.client().commit_transaction(wait);
        self.transactional("commit the transaction", outcome)
    }

    fn abort_transaction(&mut self, wait: Duration) -> Result<(), TransactionError> {
        let outcome = self.inner.client().abort_transaction(wait);
        self.transactional("abort the transaction", outcome)
    }
}

fn added_headers<'a>(record: &OutputRecord<'a>) -> impl Iterator<Item = Header<'a>> {
    let added = record.added_headers.iter().flatten();
    added.map(|(name, value)| (name.to_bytes(), Some(*value)))
}

/// Whether the broker's detail is one that it gives for a single record, not for a whole batch.
fn names_record(detail: &str) -> bool {
    [
        "Compacted topic cannot accept message without key",
        "Timestamp ",
    ]
    .iter()
    .any(|start| detail.starts_with(start))
}
