//! Sends a dead letter whole, or in parts if it is too large for its topic or for the producer.

use std::ops::ControlFlow;
use std::task::Poll;

use super::failures::send_outcome;
use super::recovery::MAX_REFUSALS;
use super::send::Sending;
use super::state::Output;
use crate::kafka::Produce;
use crate::pipeline::worker::ledger::Ledger;
use crate::pipeline::worker::wait::WaitReason;
use crate::telemetry::metrics::RecordMetrics;

/// A broker's default limit is a little above this.
const USUAL_LIMIT: usize = 1_000_000;
const MIN_PART_BYTES: usize = 500;

impl<P: Produce> Output<P> {
    /// Queues a dead letter and enters it in the ledger, unless it has to wait.
    pub(crate) fn send_letter(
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
        if retry.letter_refusals == 0 {
            match self.refusal(source, topic, record) {
                Poll::Pending => return Some(WaitReason::Topic),
                Poll::Ready(None) => return self.send(ledger, sending),
                Poll::Ready(Some(_)) => {}
            }
        }
        if ledger.unanswered() > 0 {
            self.await_answers();
            return Some(WaitReason::Deliveries);
        }
        let limit = self
            .topics
            .last_limit(topic)
            .map_or(USUAL_LIMIT, |known| known.max_message_bytes);
        let part_bytes =
            (limit.min(USUAL_LIMIT) / 2) >> (2 * retry.letter_refusals.min(MAX_REFUSALS));
        let token = ledger.next_token();
        let sent = self.producer.send_in_parts(
            topic.handle,
            (record, source.record),
            part_bytes.max(MIN_PART_BYTES),
            token,
        );
        let ControlFlow::Continue(error) = send_outcome(sent, 0) else {
            return Some(WaitReason::Deliveries);
        };
        self.enter(ledger, sending, token, error);
        self.await_answers();
        None
    }
}
