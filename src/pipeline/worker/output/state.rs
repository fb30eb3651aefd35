//! A worker's producer and open topics, and the conditions under which it takes more records.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::Lookup;

use super::breaker::Breaker;
use super::buffers::{FirstWrite, PartitionBuffers};
use super::open_topics::{Naming, OpenTopics, OutputTopic};
use super::recovery::{RecoveryCause, Regrowth};
use crate::error::Error;
use crate::kafka::{BatchSize, KafkaError, Produce};
use crate::pipeline::topics::TopicDirectory;
use crate::pipeline::worker::ledger::Ledger;
use crate::telemetry::metrics::{Metrics, PendingMetrics, RecordMetrics};

/// Bounds memory when one stuck record blocks the finished ones behind it. It is several times the
/// producer's longest queue, since some partitions wait far longer than others.
const MAX_LEDGER_ENTRIES: usize = 500_000;
/// The bytes that a record in flight takes beside its value, here and in librdkafka.
pub(super) const RECORD_OVERHEAD: usize = 512;

pub(crate) struct Output<P: Produce> {
    pub producer: P,
    pub metrics: PendingMetrics,
    pub breaker: Breaker,
    /// Set once the producer has to be replaced. No record is sent meanwhile.
    pub recovery: Option<RecoveryCause>,
    /// Whether a record was sent since this was last cleared.
    pub has_sent: bool,
    /// Whether a record that a broker refused became a dead letter since this was last cleared.
    pub has_passed_refusal: bool,
    pub(super) topics: OpenTopics,
    regrowth: Regrowth,
    pub(super) buffers: PartitionBuffers<P::Buffered>,
    /// More records are about to be read, so the next poll may leave the buffered ones to grow.
    pub(super) expects_more: bool,
    /// The worker is waiting for delivery reports, so the producer must not linger.
    pub(super) is_flush_due: bool,
    /// The tokens that one poll has acknowledged.
    pub(super) acknowledged: Vec<usize>,
    /// The offsets of some writes, by their tokens.
    pub(super) watched: BTreeMap<usize, i64>,
    /// How old the latest record sent was when it was read.
    pub(super) latest_delay_ms: i64,
    /// The last record sent must be answered before the next one goes.
    awaits_answer: bool,
    /// The bytes that records in flight may take.
    memory_limit: usize,
    /// A running mean of the bytes that one record in flight takes.
    pub(super) record_bytes: usize,
    pub(super) is_active: bool,
    /// How long after it was read a record may still be sent.
    pub(super) max_age: Duration,
}

impl<P: Produce> Output<P> {
    pub(crate) fn new(
        producer: P,
        topics: Arc<TopicDirectory>,
        naming: Naming,
        first_write: FirstWrite,
        breaker: Breaker,
        safe_session: Duration,
        metrics: &Metrics,
    ) -> Self {
        Self {
            producer,
            regrowth: Regrowth::default(),
            metrics: PendingMetrics::new(metrics),
            breaker,
            recovery: None,
            has_sent: false,
            topics: OpenTopics::new(topics, naming),
            has_passed_refusal: false,
            buffers: PartitionBuffers::new(first_write),
            expects_more: false,
            is_flush_due: false,
            acknowledged: Vec::new(),
            watched: BTreeMap::new(),
            latest_delay_ms: 0,
            awaits_answer: false,
            memory_limit: usize::MAX,
            record_bytes: RECORD_OVERHEAD,
            is_active: false,
            // This must come before librdkafka times records out one by one, which would let later
            // records overtake them.
            max_age: safe_session * 4 / 5,
        }
    }

    /// Whether another record may be offered.
    pub(crate) fn has_room(&mut self, ledger: &Ledger<RecordMetrics>) -> bool {
        self.may_send(ledger)
            && ledger.len() < MAX_LEDGER_ENTRIES
            && ledger.len() * self.record_bytes <= self.memory_limit
    }

    #[inline]
    pub(super) fn may_send(&mut self, ledger: &Ledger<RecordMetrics>) -> bool {
        self.awaits_answer &= ledger.unanswered() > 0;
        !self.awaits_answer && self.recovery.is_none()
    }

    pub(crate) fn limit_memory(&mut self, bytes: usize) {
        self.memory_limit = bytes;
    }

    /// Whether a record was sent since the last call.
    pub(crate) fn was_active(&mut self) -> bool {
        std::mem::take(&mut self.is_active)
    }

    pub(crate) fn topic_for(
        &mut self,
        path: &str,
        now: Instant,
    ) -> Result<Lookup<OutputTopic>, Error> {
        self.topics.for_path(&mut self.producer, path, now)
    }

    /// Whether a record's path decides its topic.
    pub(crate) fn has_template(&self) -> bool {
        self.topics.is_template()
    }

    /// Starts the lookup of the topic for a later record's path.
    pub(crate) fn prefetch_topic(&self, path: &str, now: Instant) {
        self.topics.prefetch_topic(path, now);
    }

    pub(crate) fn topic_name(&self, topic: OutputTopic) -> &str {
        self.topics.name(topic)
    }

    pub(crate) fn dead_letter_topic(
        &mut self,
        name: &str,
        now: Instant,
    ) -> Result<Option<OutputTopic>, Error> {
        self.topics.for_dead_letters(&mut self.producer, name, now)
    }

    /// Why a topic that a record waits for cannot be looked up, if the brokers are the reason.
    pub(crate) fn topic_error(&self) -> Option<KafkaError> {
        self.topics.directory.error()
    }

    pub(super) fn await_answers(&mut self) {
        self.awaits_answer = true;
        self.flush();
    }

    /// Makes the next poll send the buffered records at once.
    pub(crate) fn flush(&mut self) {
        self.is_flush_due = true;
    }

    /// Lets the next poll keep the buffered records, so that more can join them.
    pub(crate) fn expect_more(&mut self) {
        self.expects_more = true;
    }

    /// Whether waiting for input would delay buffered records.
    pub(crate) fn is_gathering(&self) -> bool {
        self.buffers.is_gathering()
    }

    /// Whether records are being read about as soon as they are written.
    pub(crate) fn is_live(&self) -> bool {
        self.latest_delay_ms.abs() < 1000
    }

    /// Asks for a new producer, after an error that no single record caused.
    pub(crate) fn request_recovery(&mut self, error: KafkaError) {
        self.recovery
            .get_or_insert_default()
            .error
            .get_or_insert(error);
    }

    /// Drops the records that are still queued. Another instance may own their partitions by now,
    /// and may have written newer ones.
    #[cold]
    pub(crate) fn withdraw(&mut self, why: KafkaError) {
        self.producer.purge_queue();
        self.request_recovery(why);
    }

    /// Asks for a new producer, although nothing has failed.
    pub(crate) fn request_renewal(&mut self) {
        self.recovery.get_or_insert_default().is_explained = true;
    }

    /// Asks for a producer with full batches, if smaller ones have been in use for long enough.
    pub(crate) fn regrow_batches(&mut self, now: Instant) {
        if self.recovery.is_none() && self.regrowth.take_due(now) {
            self.request_renewal();
            self.recovery.get_or_insert_default().batches = BatchSize::Full;
        }
    }

    /// Replaces the producer, and drops whatever the old one has queued.
    pub(crate) fn renew(&mut self, batches: BatchSize, now: Instant) -> Result<(), Error> {
        if batches == BatchSize::Smaller {
            self.regrowth.note_shrinking(now);
        }
        self.topics.close_all();
        self.watched.clear();
        drop(self.buffers.purge());
        self.producer.renew(batches)
    }
}
