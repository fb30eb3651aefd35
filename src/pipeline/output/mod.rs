//! The writing end of a worker. It sends records and tracks their delivery reports, since an input
//! offset may be committed only once every earlier record of its partition is acknowledged.

mod breaker;
mod lanes;
mod open_topics;
mod recovery;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Lookup, OutputRecord, Reason, Rejection};

use super::input::Consumed;
use super::ledger::{History, Ledger};
use super::topics::Topics;
use super::wait::Hold;
use crate::error::Error;
use crate::kafka::{
    BatchSize, DeliveryError, InputRecord, KafkaError, Produce, RecordOf, SendError, Undelivered,
};
use crate::telemetry::metrics::{Metrics, Outcome, Receipt, Tally};
use crate::time::{Clock, Moment};
pub(super) use breaker::Breaker;
pub(super) use lanes::FirstWrite;
use lanes::{Lanes, Way};
use open_topics::OpenTopics;
pub(super) use open_topics::{Naming, OutputTopic};
pub(super) use recovery::{RecoveryCause, stopped_at};

/// Bounds memory when one stuck record holds up the finished ones behind it. It is several
/// times a producer's longest queue, in which some partitions wait far longer than the rest.
const MAX_LEDGER_ENTRIES: usize = 500_000;
/// What a record takes beside its value until it is answered, here and in the client.
const HELD_PER_RECORD: usize = 512;

pub(super) type Source<'a, 'r, P> = Consumed<'a, RecordOf<'r, P>>;

pub(super) struct Output<P: Produce> {
    pub producer: P,
    pub tally: Tally,
    pub breaker: Breaker,
    /// Set once the producer has to be replaced. No record is sent meanwhile.
    pub recovery: Option<RecoveryCause>,
    /// Whether a record was sent since this was last cleared.
    pub has_sent: bool,
    /// Whether a record that a broker refused has been set aside since this was last cleared.
    pub has_passed_refusal: bool,
    topics: OpenTopics,
    lanes: Lanes<P::Parked>,
    /// More records are about to be read, so the next poll need not send those gathered.
    expects_more: bool,
    /// Something waits for records that would otherwise linger.
    is_flush_due: bool,
    /// The tokens that one poll has acknowledged.
    acknowledged: Vec<usize>,
    /// How old the latest record sent was when it was read.
    latest_delay_ms: i64,
    /// The last record sent must be answered before the next one goes.
    awaits_answer: bool,
    /// The memory that records in flight may take, and a running mean of what one takes.
    allowance: usize,
    record_bytes: usize,
    is_active: bool,
}

impl<P: Produce> Output<P> {
    pub(super) fn new(
        producer: P,
        topics: Arc<Topics>,
        naming: Naming,
        first_write: FirstWrite,
        breaker: Breaker,
        metrics: &Metrics,
    ) -> Self {
        Self {
            producer,
            tally: Tally::new(metrics),
            breaker,
            recovery: None,
            has_sent: false,
            topics: OpenTopics::new(topics, naming),
            has_passed_refusal: false,
            lanes: Lanes::new(first_write),
            expects_more: false,
            is_flush_due: false,
            acknowledged: Vec::new(),
            latest_delay_ms: 0,
            awaits_answer: false,
            allowance: usize::MAX,
            record_bytes: HELD_PER_RECORD,
            is_active: false,
        }
    }

    /// Whether another record may be offered.
    pub(super) fn has_room(&mut self, ledger: &Ledger<Receipt>) -> bool {
        self.awaits_answer &= ledger.unanswered() > 0;
        !self.awaits_answer
            && self.recovery.is_none()
            && ledger.len() < MAX_LEDGER_ENTRIES
            && ledger.len() * self.record_bytes <= self.allowance
    }

    pub(super) fn limit_memory(&mut self, bytes: usize) {
        self.allowance = bytes;
    }

    /// Whether a record was sent since the last call.
    pub(super) fn was_active(&mut self) -> bool {
        std::mem::take(&mut self.is_active)
    }

    pub(super) fn topic_for(
        &mut self,
        path: &str,
        now: Instant,
    ) -> Result<Lookup<OutputTopic>, Error> {
        self.topics.for_path(&mut self.producer, path, now)
    }

    /// Whether a record's path decides its topic.
    pub(super) fn has_template(&self) -> bool {
        self.topics.is_template()
    }

    /// Has the topic of a later record's path looked up.
    pub(super) fn foresee(&self, path: &str, now: Instant) {
        self.topics.foresee(path, now);
    }

    /// Why the topic is sure to refuse this record, which then need not cost its batch.
    #[inline]
    pub(super) fn refusal(
        &mut self,
        source: &Source<'_, '_, P>,
        (topic, record): (OutputTopic, &OutputRecord<'_>),
    ) -> Poll<Option<Rejection>> {
        let bytes = P::bytes(record, source.record);
        let limit = self.topics.limit_for(topic, bytes, source.now.instant);
        limit.map(|limit| {
            let size = self.producer.excess(record, source.record, limit?)?;
            let (name, most) = (self.topics.name(topic), limit?.max_message_bytes);
            let why = format!(
                "the record is too large: it takes {size} bytes as a batch, and {name} has \
                 max.message.bytes = {most}"
            );
            Some(Rejection::new(Reason::RefusedByBroker, why))
        })
    }

    pub(super) fn topic_name(&self, topic: OutputTopic) -> &str {
        self.topics.name(topic)
    }

    pub(super) fn dead_letter_topic(
        &mut self,
        name: &str,
        now: Instant,
    ) -> Result<Option<OutputTopic>, Error> {
        self.topics.for_dead_letters(&mut self.producer, name, now)
    }

    /// Why a topic that a record waits for cannot be looked up, if the brokers are the reason.
    pub(super) fn topic_error(&self) -> Option<KafkaError> {
        self.topics.directory.error()
    }

    /// Sends `record` for `source` and enters it in the ledger, unless it has to wait.
    pub(super) fn send(
        &mut self,
        ledger: &mut Ledger<Receipt>,
        source: &Source<'_, '_, P>,
        history: &History,
        (topic, record): (OutputTopic, &OutputRecord<'_>),
        receipt: Receipt,
    ) -> Option<Hold> {
        if history.is_suspect && ledger.unanswered() > 0 {
            self.await_answers();
            return Some(Hold::Deliveries);
        }
        let (token, place) = (ledger.next_token(), (topic.handle, record.partition));
        let (now, offset) = (source.now, source.record.offset());
        let bytes = P::bytes(record, source.record);
        let sent = match self.lanes.way(place, bytes) {
            Way::Wait => return Some(Hold::Deliveries),
            Way::Park => {
                let copy = |space: &mut Vec<u8>| P::park(record, source.record, space);
                self.lanes.park(place, (token, bytes), now.instant, copy);
                Ok(())
            }
            Way::Send => (self.producer)
                .send(topic.handle, record, Some(source.record), token)
                .inspect(|()| self.lanes.note_write(place, token, now.instant)),
        };
        let ControlFlow::Continue(error) = outcome(sent, ledger.unanswered()) else {
            return Some(Hold::Deliveries);
        };
        self.latest_delay_ms = now.unix_ms - receipt.input_timestamp_ms.unwrap_or(0);
        (self.has_sent, self.is_active) = (true, true);
        let bytes = record.value.map_or(0, <[u8]>::len) + HELD_PER_RECORD;
        self.record_bytes = (15 * self.record_bytes + bytes) / 16;
        if matches!(receipt.outcome, Outcome::Copied) {
            ledger.sent_copy(source.slot, offset, receipt);
        } else {
            self.tally.read();
            ledger.sent(source.slot, offset, receipt);
        }
        // A dead letter that an outage makes us send again counts once.
        match receipt.outcome {
            Outcome::Copied => {}
            Outcome::DeadLettered(_) if history.is_counted_bad => {}
            Outcome::DeadLettered(_) => {
                self.breaker.count(true);
                ledger.mark_bad(source.slot, offset);
            }
            _ => self.breaker.count(false),
        }
        if let Some(error) = error {
            let topics = &self.topics.directory;
            fail(&mut self.recovery, topics, ledger, token, unwritten(error));
            return None;
        }
        if history.is_suspect || history.refusal.is_some() {
            self.has_passed_refusal |= history.refusal.is_some();
            self.await_answers();
        }
        None
    }

    fn await_answers(&mut self) {
        self.awaits_answer = true;
        self.flush();
    }

    /// Has the next poll send all that may go, without lingering.
    pub(super) fn flush(&mut self) {
        self.is_flush_due = true;
    }

    /// Lets the next poll keep gathered records, for more to join them.
    pub(super) fn expect_more(&mut self) {
        self.expects_more = true;
    }

    /// Whether a wait for input would hold up records that are already read.
    pub(super) fn is_gathering(&self) -> bool {
        self.lanes.is_gathering()
    }

    /// Whether records are being read about as soon as they are written.
    pub(super) fn is_live(&self) -> bool {
        self.latest_delay_ms.abs() < 1000
    }

    /// Sends the parked records that are due, and takes in the delivery reports. It waits up to
    /// `wait` for the first.
    pub(super) fn poll(&mut self, ledger: &mut Ledger<Receipt>, wait: Duration, clock: &dyn Clock) {
        let may_gather = std::mem::take(&mut self.expects_more) && !self.is_flush_due;
        self.unpark(ledger, may_gather, clock.now().instant);
        let topics = &self.topics.directory;
        self.producer.poll(wait, |token, report| match report {
            Ok(()) => self.acknowledged.push(token),
            Err(report) => fail(&mut self.recovery, topics, ledger, token, report),
        });
        let (now, is_answered) = (clock.now(), !self.acknowledged.is_empty());
        self.finish_acknowledged(ledger, now);
        // A record that was queued at the very moment of a fatal error gets no report.
        if !is_answered && !wait.is_zero() && self.producer.fatal_error().is_some() {
            self.recovery.get_or_insert_default();
        }
        // librdkafka would retry a record for a deleted topic for ever.
        if self.topics.has_stale() {
            self.request_renewal();
        }
        self.unpark(ledger, true, now.instant);
    }

    /// A batch's entries lie far apart in the ledger. A loop that only fetches them has many of
    /// its cache misses under way at once.
    fn finish_acknowledged(&mut self, ledger: &mut Ledger<Receipt>, now: Moment) {
        let mut receipts = Vec::new();
        for tokens in self.acknowledged.chunks(128) {
            receipts.reserve(tokens.len());
            receipts.extend(
                tokens
                    .iter()
                    .filter_map(|t| ledger.acknowledge(*t).copied()),
            );
            (receipts.drain(..)).for_each(|receipt| self.tally.finish(&receipt, now));
        }
        (self.acknowledged.drain(..)).for_each(|token| self.lanes.acknowledge(token));
        ledger.settle();
    }

    /// A failed producer takes no more records.
    fn unpark(&mut self, ledger: &mut Ledger<Receipt>, may_gather: bool, now: Instant) {
        let topics = &self.topics.directory;
        if !may_gather || self.lanes.is_due(now) {
            self.lanes.release(now, |place, parked, space, count| {
                if self.recovery.is_some() {
                    return ControlFlow::Break(());
                }
                let (record, token) = (&mut parked.record, parked.token);
                let sent = self.producer.send_parked(place, record, space, token);
                if let Some(error) = outcome(sent, ledger.unanswered() - count)? {
                    let report = unwritten(error);
                    fail(&mut self.recovery, topics, ledger, token, report);
                }
                ControlFlow::Continue(())
            });
        }
        if self.lanes.take_flush() | std::mem::take(&mut self.is_flush_due) {
            self.producer.flush_now();
        }
        if self.recovery.is_some() {
            for token in self.lanes.purge() {
                ledger.fail(token, |_| {});
            }
        }
    }

    /// Has the producer replaced because of an error that is no record's.
    pub(super) fn request_recovery(&mut self, error: KafkaError) {
        (self.recovery.get_or_insert_default().error).get_or_insert(error);
    }

    /// Has the producer replaced though nothing has failed.
    pub(super) fn request_renewal(&mut self) {
        self.recovery.get_or_insert_default().is_explained = true;
    }

    /// Replaces the producer, giving up whatever the old one still holds.
    pub(super) fn renew(&mut self, batches: BatchSize) -> Result<(), Error> {
        self.topics.close_all();
        drop(self.lanes.purge());
        self.producer.renew(batches)
    }
}

/// Breaks if a record has to be offered again, once some of the `queued` ones have made room.
#[inline]
fn outcome(sent: Result<(), SendError>, queued: usize) -> ControlFlow<(), Option<DeliveryError>> {
    ControlFlow::Continue(match sent {
        Ok(()) => None,
        Err(SendError::QueueFull) if queued > 0 => return ControlFlow::Break(()),
        Err(SendError::QueueFull) => Some(DeliveryError::Record(
            "it is larger than the producer's queue.buffering.max.kbytes".into(),
        )),
        Err(SendError::Failed(error)) => Some(error),
    })
}

fn unwritten(error: DeliveryError) -> Undelivered {
    Undelivered {
        error,
        may_be_written: false,
    }
}

#[cold]
fn fail(
    recovery: &mut Option<RecoveryCause>,
    topics: &Topics,
    ledger: &mut Ledger<Receipt>,
    token: usize,
    report: Undelivered,
) {
    match &report.error {
        DeliveryError::UnknownPartition { topic, .. } => topics.invalidate(topic),
        DeliveryError::Record(_) | DeliveryError::Batch { .. } => topics.doubt_limits(),
        DeliveryError::Kafka(_) | DeliveryError::Purged => {}
    }
    recovery
        .get_or_insert_default()
        .enter(ledger, token, report);
}
