//! Hands buffered records to the producer, and takes in its delivery reports.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::failures::{note_failure, send_outcome, unwritten};
use super::state::Output;
use crate::kafka::{KafkaError, Produce};
use crate::pipeline::worker::ledger::Ledger;
use crate::telemetry::metrics::RecordMetrics;
use crate::time::{Clock, Moment};

impl<P: Produce> Output<P> {
    /// Sends the buffered records that are due, and takes in the delivery reports. It waits up to
    /// `wait` for the first report.
    pub(crate) fn poll(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        wait: Duration,
        clock: &dyn Clock,
    ) {
        let may_gather = std::mem::take(&mut self.expects_more) && !self.is_flush_due;
        self.send_buffered(ledger, may_gather, clock.now().instant);
        let topics = &self.topics.directory;
        self.producer.poll(wait, |token, report| match report {
            Ok(offset) => {
                self.acknowledged.push(token);
                if let Some(watched) = self.watched.get_mut(&token) {
                    *watched = offset;
                }
            }
            Err(report) => note_failure(&mut self.recovery, topics, ledger, token, report),
        });
        let now = clock.now();
        let is_answered = !self.acknowledged.is_empty();
        self.finish_acknowledged(ledger, now);
        // A record that was queued at the very moment of a fatal error gets no report.
        if !is_answered && !wait.is_zero() && self.producer.fatal_error().is_some() {
            self.recovery.get_or_insert_default();
        }
        // librdkafka would retry a record for a deleted topic for ever.
        if self.topics.has_stale() {
            self.request_renewal();
        }
        self.send_buffered(ledger, true, now.instant);
    }

    /// A batch's entries lie far apart in the ledger. They are fetched in a loop of their own, so
    /// that the cache misses overlap.
    fn finish_acknowledged(&mut self, ledger: &mut Ledger<RecordMetrics>, now: Moment) {
        let mut finished = Vec::new();
        for tokens in self.acknowledged.chunks(128) {
            finished.reserve(tokens.len());
            finished.extend(
                tokens
                    .iter()
                    .filter_map(|t| ledger.acknowledge(*t).copied()),
            );
            for record_metrics in finished.drain(..) {
                self.metrics.finish(&record_metrics, now);
            }
        }
        for token in self.acknowledged.drain(..) {
            self.buffers.acknowledge(token);
        }
        ledger.settle();
    }

    /// Hands the buffered records that are due to the producer, or fails them if it has to be
    /// replaced.
    fn send_buffered(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        may_gather: bool,
        now: Instant,
    ) {
        if self.recovery.is_none()
            && ledger
                .oldest()
                .is_some_and(|r| now > r.read_at.instant + self.max_age)
        {
            let late = || KafkaError::transient("the brokers did not acknowledge records in time");
            self.withdraw(self.producer.recent_error().unwrap_or_else(late));
        }
        let topics = &self.topics.directory;
        if !may_gather || self.buffers.is_due(now) {
            self.buffers.release(now, |target, buffered, arena, count| {
                if self.recovery.is_some() {
                    return ControlFlow::Break(());
                }
                let record = &mut buffered.record;
                let token = buffered.token;
                let sent = self.producer.send_buffered(target, record, arena, token);
                if let Some(error) = send_outcome(sent, ledger.unanswered() - count)? {
                    let report = unwritten(error);
                    note_failure(&mut self.recovery, topics, ledger, token, report);
                }
                ControlFlow::Continue(())
            });
        }
        if self.buffers.take_flush() | std::mem::take(&mut self.is_flush_due) {
            self.producer.flush_now();
        }
        if self.recovery.is_some() {
            for token in self.buffers.purge() {
                ledger.fail(token, |_| {});
            }
        }
    }
}
