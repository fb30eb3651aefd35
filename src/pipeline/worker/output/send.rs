//! Queues one write, in a partition's buffer or in the producer, and enters it in the ledger.

use std::ops::ControlFlow;
use std::task::Poll;

use lakekey_core::enrich::{OutputRecord, Reason, Rejection};

use super::buffers::Admission;
use super::failures::{note_failure, send_outcome, unwritten};
use super::open_topics::OutputTopic;
use super::state::{Output, RECORD_OVERHEAD};
use crate::kafka::{DeliveryError, Produce, RecordOf};
use crate::pipeline::worker::input::Consumed;
use crate::pipeline::worker::ledger::{Ledger, RetryState, Write, WriteId};
use crate::pipeline::worker::wait::WaitReason;
use crate::telemetry::metrics::RecordMetrics;

pub(crate) type ConsumedBy<'a, 'r, P> = Consumed<'a, RecordOf<'r, P>>;

/// One encoded write of an input record.
pub(crate) struct Sending<'a, 'r, P: Produce> {
    pub source: &'a ConsumedBy<'a, 'r, P>,
    pub retry: &'a RetryState,
    pub write: Write,
    pub topic: OutputTopic,
    pub record: &'a OutputRecord<'a>,
    pub metrics: RecordMetrics,
}

impl<P: Produce> Output<P> {
    /// The rejection for a record that is certain to exceed the topic's size limit. Rejecting it
    /// here saves a failed batch and a recovery.
    #[inline]
    pub(crate) fn refusal(
        &mut self,
        source: &ConsumedBy<'_, '_, P>,
        topic: OutputTopic,
        record: &OutputRecord<'_>,
    ) -> Poll<Option<Rejection>> {
        let bytes = P::bytes(record, source.record);
        let limit = self.topics.limit_for(topic, bytes, source.now.instant);
        limit.map(|limit| {
            let limit = limit?;
            let size = self.producer.excess(record, source.record, limit)?;
            let name = self.topics.name(topic);
            let most = limit.max_message_bytes;
            let why = format!(
                "the record is too large: it takes {size} bytes as a batch, and {name} has \
                 max.message.bytes = {most}"
            );
            Some(Rejection::new(Reason::RefusedByBroker, why))
        })
    }

    /// Queues one write and enters it in the ledger, unless it has to wait.
    pub(crate) fn send(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        sending: &Sending<'_, '_, P>,
    ) -> Option<WaitReason> {
        let Sending {
            source,
            retry,
            topic,
            record,
            ..
        } = *sending;
        if retry.must_send_alone && ledger.unanswered() > 0 {
            self.await_answers();
            return Some(WaitReason::Deliveries);
        }
        let token = ledger.next_token();
        let target = (topic.handle, record.partition);
        let now = source.now;
        let bytes = P::bytes(record, source.record);
        let sent = match self.buffers.admission(target, bytes) {
            Admission::Wait => return Some(WaitReason::Deliveries),
            Admission::Buffer => {
                let copy = |arena: &mut Vec<u8>| P::buffer(record, source.record, arena);
                self.buffers.push(target, token, bytes, now.instant, copy);
                Ok(())
            }
            Admission::Send => self
                .producer
                .send(topic.handle, record, Some(source.record), token)
                .inspect(|()| self.buffers.note_write(target, token, now.instant)),
        };
        let ControlFlow::Continue(error) = send_outcome(sent, ledger.unanswered()) else {
            return Some(WaitReason::Deliveries);
        };
        self.enter(ledger, sending, token, error);
        None
    }

    /// Accounts for a write that the producer has taken, or has refused with `error`.
    #[inline(always)]
    pub(super) fn enter(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        sending: &Sending<'_, '_, P>,
        token: usize,
        error: Option<DeliveryError>,
    ) {
        let Sending {
            source,
            retry,
            record,
            write,
            metrics: record_metrics,
            ..
        } = *sending;
        let now = source.now;
        self.latest_delay_ms = now.unix_ms - record_metrics.input_timestamp_ms.unwrap_or(0);
        self.has_sent = true;
        self.is_active = true;
        let bytes = record.value.map_or(0, <[u8]>::len) + RECORD_OVERHEAD;
        self.record_bytes = (15 * self.record_bytes + bytes) / 16;
        ledger.sent(source.slot, write, record_metrics);
        if write.is_last {
            self.metrics.read();
            match write.id {
                WriteId::Output(_) => self.breaker.count(false),
                // A dead letter that an outage makes us send again counts once.
                WriteId::DeadLetter if retry.is_counted_bad => {}
                WriteId::DeadLetter => {
                    self.breaker.count(true);
                    ledger.mark_bad(source.slot, write.offset);
                }
            }
        }
        if let Some(error) = error {
            let topics = &self.topics.directory;
            note_failure(&mut self.recovery, topics, ledger, token, unwritten(error));
            return;
        }
        if retry.must_send_alone || retry.refusal.is_some() {
            self.has_passed_refusal |= retry.refusal.is_some();
            self.await_answers();
        }
    }
}
