//! Sends the records of the state topic, through the producer that sends the output.

use std::ops::ControlFlow;

use lakekey_core::enrich::OutputRecord;

use super::failures::{note_failure, send_outcome, unwritten};
use super::state::Output;
use crate::error::Error;
use crate::kafka::Produce;
use crate::pipeline::worker::ledger::Ledger;
use crate::telemetry::metrics::{Outcome, RecordMetrics};
use crate::time::Moment;

impl<P: Produce> Output<P> {
    /// Queues a record and returns its token, unless it has to wait.
    #[inline]
    pub(crate) fn send_state(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        topic: &str,
        record: &OutputRecord<'_>,
        now: Moment,
    ) -> Result<Option<usize>, Error> {
        if !self.may_send(ledger) {
            return Ok(None);
        }
        let handle = self.topics.for_state(&mut self.producer, topic)?;
        let token = ledger.next_token();
        let sent = self.producer.send(handle, record, None, token);
        let ControlFlow::Continue(error) = send_outcome(sent, ledger.unanswered()) else {
            return Ok(None);
        };
        self.has_sent = true;
        ledger.sent_aside(RecordMetrics {
            mended: None,
            outcome: Outcome::State,
            bad_timestamp: None,
            read_at: now,
            input_timestamp_ms: None,
        });
        if let Some(error) = error {
            let topics = &self.topics.directory;
            note_failure(&mut self.recovery, topics, ledger, token, unwritten(error));
        }
        Ok(Some(token))
    }

    /// Keeps the offset that the write with this token gets, for [`Self::take_offset`].
    pub(crate) fn watch(&mut self, token: usize) {
        self.watched.insert(token, -1);
    }

    /// Negative if the broker has given none.
    pub(crate) fn take_offset(&mut self, token: usize) -> i64 {
        self.watched.remove(&token).unwrap_or(-1)
    }
}
