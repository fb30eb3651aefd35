//! The writing end of a worker. It sends records and tracks their delivery reports, since an input
//! offset may be committed only once every earlier record of its partition is acknowledged.

mod breaker;
mod open_topics;
mod recovery;

use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::{Lookup, OutputRecord};

use super::input::Consumed;
use super::ledger::{History, Ledger};
use super::topics::Topics;
use super::wait::Hold;
use crate::error::Error;
use crate::kafka::{
    BatchSize, Consume, DeliveryError, InputRecord, KafkaError, Produce, SendError, Undelivered,
};
use crate::telemetry::metrics::{Metrics, Outcome, Receipt, Tally};
use crate::time::Clock;
pub(super) use breaker::Breaker;
use open_topics::OpenTopics;
pub(super) use open_topics::{Naming, OutputTopic};
pub(super) use recovery::{RecoveryCause, stopped_at};

/// Bounds memory when one stuck record holds up the finished ones behind it.
const MAX_LEDGER_ENTRIES: usize = 100_000;

/// A record that the producer's own kind of consumer read.
pub(super) type Source<'a, 'r, P> = Consumed<'a, <<P as Produce>::Consumer as Consume>::Record<'r>>;

/// Until a broker has taken one batch from a producer, it takes any sequence number. So a second
/// batch could overtake a refused first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FirstWrite {
    /// It is answered before the next record goes.
    Awaited,
    /// Whatever overtook it would be aborted with it.
    Pipelined,
}

pub(super) struct Output<P> {
    pub producer: P,
    pub tally: Tally,
    pub breaker: Breaker,
    /// Set once the producer has to be replaced. No record is sent meanwhile.
    pub recovery: Option<RecoveryCause>,
    /// Whether a record was sent since this was last cleared.
    pub has_sent: bool,
    topics: OpenTopics,
    first_write: FirstWrite,
    /// How old the latest record sent was when it was read.
    latest_delay_ms: i64,
    /// The last record sent must be answered before the next one goes.
    awaits_answer: bool,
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
            first_write,
            latest_delay_ms: 0,
            awaits_answer: false,
        }
    }

    /// Whether another record may be offered.
    pub(super) fn has_room(&mut self, ledger: &Ledger<Receipt>) -> bool {
        self.awaits_answer &= ledger.unanswered() > 0;
        !self.awaits_answer && self.recovery.is_none() && ledger.len() < MAX_LEDGER_ENTRIES
    }

    pub(super) fn topic_for(
        &mut self,
        path: &str,
        now: Instant,
    ) -> Result<Lookup<OutputTopic>, Error> {
        self.topics.for_path(&mut self.producer, path, now)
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
        let token = ledger.next_token();
        let error = match (self.producer).send(topic.handle, record, Some(source.record), token) {
            Ok(()) => None,
            Err(SendError::QueueFull) if ledger.unanswered() > 0 => return Some(Hold::Deliveries),
            Err(SendError::QueueFull) => Some(DeliveryError::Record(
                "it is larger than the producer's queue.buffering.max.kbytes".into(),
            )),
            Err(SendError::Failed(error)) => Some(error),
        };
        let (now, offset) = (source.now, source.record.offset());
        self.latest_delay_ms = now.unix_ms - receipt.input_timestamp_ms.unwrap_or(0);
        self.has_sent = true;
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
            let report = Undelivered {
                error,
                may_be_written: false,
            };
            fail(
                &mut self.recovery,
                &self.topics.directory,
                ledger,
                token,
                report,
            );
        } else if (self.first_write == FirstWrite::Awaited
            && (self.topics).is_first_write(topic, record.partition, now.instant))
            || history.is_suspect
        {
            self.await_answers();
        }
        None
    }

    fn await_answers(&mut self) {
        self.awaits_answer = true;
        self.producer.flush_now();
    }

    /// Whether records are being read about as soon as they are written.
    pub(super) fn is_live(&self) -> bool {
        self.latest_delay_ms.abs() < 1000
    }

    /// Takes in the delivery reports, waiting up to `wait` for the first.
    pub(super) fn poll(&mut self, ledger: &mut Ledger<Receipt>, wait: Duration, clock: &dyn Clock) {
        let (mut answered_at, topics) = (None, &self.topics.directory);
        self.producer.poll(wait, |token, report| match report {
            Ok(()) => {
                if let Some(receipt) = ledger.acknowledge(token) {
                    (self.tally).finish(receipt, *answered_at.get_or_insert_with(|| clock.now()));
                }
            }
            Err(report) => fail(&mut self.recovery, topics, ledger, token, report),
        });
        ledger.settle();
        // A record that was queued at the very moment of a fatal error gets no report.
        if answered_at.is_none() && !wait.is_zero() && self.producer.fatal_error().is_some() {
            self.recovery.get_or_insert_default();
        }
        // librdkafka would retry a record for a deleted topic for ever.
        if self.topics.has_stale() {
            self.request_renewal();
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
        self.producer.renew(batches)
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
    if let DeliveryError::UnknownPartition { topic, .. } = &report.error {
        topics.invalidate(topic);
    }
    recovery
        .get_or_insert_default()
        .enter(ledger, token, report);
}
