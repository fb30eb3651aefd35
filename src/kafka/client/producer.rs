//! librdkafka's producer, as a worker needs it.

use std::convert::identity;
use std::time::Duration;

use lakekey_core::enrich::OutputRecord;
use rdkafka::ClientContext;
use rdkafka::error::KafkaResult;
use rdkafka::producer::Producer as _;

use super::consumer::Consumer;
use super::delivery_errors::{undelivered, unsent};
use super::transactions::{self, OffsetSender};
use crate::error::Error;
use crate::kafka::batch_size::{self, Codec};
use crate::kafka::context::BaseContext;
use crate::kafka::ffi::{BufferedRecord, ProducerEvent, Record, TokenProducer};
use crate::kafka::parts::LetterInParts;
use crate::kafka::settings::{Delivery, KafkaSettings, Side};
use crate::kafka::types::{
    BatchSize, Commits, DeliveryError, KafkaError, Produce, SendError, SizeLimit, TopicHandle,
    TransactionError, Undelivered,
};
use crate::kafka::wire_record::WireRecord;

/// A producer for use on one thread. Dropping it gives up whatever is not yet acknowledged.
pub(crate) struct Producer {
    inner: TokenProducer<BaseContext>,
    settings: KafkaSettings,
    delivery: Delivery,
    full_batch_bytes: usize,
    codec: Codec,
    offset_sender: OffsetSender,
    /// The dead letter that is being sent in parts, until its head is sent.
    letter: Option<LetterInParts>,
}

impl Producer {
    pub(crate) fn new(settings: &KafkaSettings, delivery: Delivery) -> Result<Self, Error> {
        let config = settings.producer(&delivery);
        let client = BaseContext::connect(settings, Side::Output, &config, identity)
            .map_err(Error::Usage)?;
        Ok(Self {
            inner: TokenProducer::new(client)
                .ok_or_else(|| Error::Failed("librdkafka made no queue".into()))?,
            settings: settings.clone(),
            full_batch_bytes: delivery.max_batch_bytes,
            delivery,
            codec: Codec::of(&config),
            offset_sender: OffsetSender::default(),
            letter: None,
        })
    }

    fn context(&self) -> &BaseContext {
        self.inner.client().context()
    }

    #[inline]
    fn take_events(&self, wait: Duration, mut take: impl FnMut(usize, Result<i64, Undelivered>)) {
        self.inner.poll(wait, |event| match event {
            ProducerEvent::Delivered { token, offset } => take(token, Ok(offset)),
            ProducerEvent::Failed { token, report } => {
                take(token, Err(undelivered(self.context(), &report)))
            }
            ProducerEvent::Error(code, reason) => self.context().record_error(code, reason),
            ProducerEvent::Log(level, facility, line) => self.context().log(level, facility, line),
        });
    }

    fn send_next(&mut self, mut letter: LetterInParts) -> Result<(), SendError> {
        letter
            .send_next(&self.inner)
            .map_err(|code| unsent(&self.inner, code, letter.topic, letter.partition))?;
        self.letter = Some(letter).filter(|letter| !letter.is_sent());
        Ok(())
    }

    /// Sends a letter's next record once the previous one is acknowledged. Returns the error if the
    /// letter has failed.
    #[cold]
    fn continue_letter(&mut self, letter: LetterInParts, wait: Duration) -> Option<DeliveryError> {
        let mut answer = None;
        self.take_events(wait, |_, report| answer = Some(report));
        match answer {
            None => {
                self.letter = Some(letter);
                None
            }
            Some(Err(report)) => Some(report.error),
            Some(Ok(_)) if letter.is_purged => Some(DeliveryError::Purged),
            Some(Ok(_)) => self.send_next(letter).err().map(|error| match error {
                SendError::QueueFull => {
                    DeliveryError::Record("a part did not fit the producer's queue".into())
                }
                SendError::Failed(error) => error,
            }),
        }
    }

    fn transactional(&self, what: &str, outcome: KafkaResult<()>) -> Result<(), TransactionError> {
        outcome.map_err(|error| transactions::classify(self.context(), what, &error))
    }
}

impl Produce for Producer {
    type Consumer = Consumer;
    type Buffered = BufferedRecord;

    fn renew(&mut self, batches: BatchSize) -> Result<(), Error> {
        let mut delivery = self.delivery.clone();
        delivery.max_batch_bytes = match batches {
            BatchSize::Same => delivery.max_batch_bytes,
            BatchSize::Smaller => (delivery.max_batch_bytes / 4).max(1),
            BatchSize::Full => self.full_batch_bytes,
        };
        // The first producer accepted these settings, so a failure is not a usage error.
        let mut new =
            Self::new(&self.settings, delivery).map_err(|e| Error::Failed(e.to_string()))?;
        new.full_batch_bytes = self.full_batch_bytes;
        self.inner.purge_queue();
        // Closing a client waits for its threads, which may be stuck on a name or a connection.
        let old = std::mem::replace(self, new).inner;
        let closer = std::thread::Builder::new().name("lakekey-close".into());
        drop(closer.spawn(move || drop(old)));
        Ok(())
    }

    fn open(&mut self, topic: &str) -> Result<TopicHandle, Error> {
        self.inner
            .open(topic)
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
        self.inner
            .send(topic, record, source, token)
            .map_err(|code| unsent(&self.inner, code, topic, record.partition))
    }

    fn send_in_parts(
        &mut self,
        topic: TopicHandle,
        (record, source): (&OutputRecord<'_>, &Record<'_>),
        part_bytes: usize,
        token: usize,
    ) -> Result<(), SendError> {
        self.send_next(LetterInParts::new(topic, record, source, part_bytes, token))
    }

    #[inline]
    fn buffer(
        record: &OutputRecord<'_>,
        source: &Record<'_>,
        buffer: &mut Vec<u8>,
    ) -> BufferedRecord {
        BufferedRecord::new(record, source, buffer)
    }

    #[inline]
    fn send_buffered(
        &mut self,
        place: (TopicHandle, u32),
        record: &mut BufferedRecord,
        buffer: &[u8],
        token: usize,
    ) -> Result<(), SendError> {
        self.inner
            .send_buffered(place, record, buffer, token)
            .map_err(|code| unsent(&self.inner, code, place.0, place.1))
    }

    #[inline]
    fn bytes(record: &OutputRecord<'_>, source: &Record<'_>) -> usize {
        batch_size::upper_bound(record, source)
    }

    fn excess(
        &self,
        record: &OutputRecord<'_>,
        source: &Record<'_>,
        limit: SizeLimit,
    ) -> Option<usize> {
        self.codec
            .excess(&WireRecord::of_output(record, source), limit)
    }

    fn flush_now(&mut self) {
        self.inner.flush_now();
    }

    fn purge_queue(&mut self) {
        if let Some(letter) = &mut self.letter {
            letter.is_purged = true;
        }
        self.inner.purge_queue();
    }

    fn poll(&mut self, wait: Duration, mut take: impl FnMut(usize, Result<i64, Undelivered>)) {
        let Some(letter) = self.letter.take() else {
            return self.take_events(wait, take);
        };
        let token = letter.token;
        if let Some(error) = self.continue_letter(letter, wait) {
            // Readers ignore parts that have no head, so the letter counts as unwritten.
            let report = Undelivered {
                error,
                may_be_written: false,
            };
            take(token, Err(report));
        }
    }

    fn recent_error(&self) -> Option<KafkaError> {
        self.context().recent_error()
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

    fn send_offsets(
        &mut self,
        commits: &Commits,
        consumer: &Consumer,
        wait: Duration,
    ) -> Result<(), TransactionError> {
        self.offset_sender
            .send(self.inner.client(), commits, consumer, wait)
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
