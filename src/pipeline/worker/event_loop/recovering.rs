//! The `Recovering` and `Starting` phases: replaces a failed producer, and rewinds.

use std::time::Instant;

use super::state::{Phase, Worker};
use crate::error::Error;
use crate::kafka::{BatchSize, KafkaError, Produce};
use crate::pipeline::worker::commit::Attempt;
use crate::pipeline::worker::tracker::Tracker;
use crate::pipeline::worker::wait::POLL_INTERVAL;

impl<P: Produce> Worker<P> {
    pub(super) fn recover(&mut self, by: Instant, now: Instant) -> Result<Phase, Error> {
        let output = &mut self.parts.output;
        if self.parts.input.ledger.unanswered() > 0 && now < by {
            output.producer.purge_queue();
            self.wait = POLL_INTERVAL;
            return Ok(self.phase);
        }
        let cause = output.recovery.take().unwrap_or_default();
        let error = (!cause.is_explained).then(|| {
            cause
                .error
                .or_else(|| output.producer.fatal_error())
                .or_else(|| output.producer.recent_error())
                .unwrap_or_else(|| KafkaError::transient("the producer gave up some records"))
        });
        output.renew(cause.batches, now)?;
        self.parts.status.set_wait_reason(None, now);
        if let Some(error) = error {
            self.retry(error, now);
        }
        if let Some(error) = cause.fatal {
            self.fail(error, now);
        }
        Ok(Phase::Starting { at: now })
    }

    pub(super) fn start(&mut self, mut at: Instant, now: Instant) -> Result<Phase, Error> {
        if self.may_exit() {
            return Ok(Phase::Done);
        }
        let parts = &mut self.parts;
        let input = &mut parts.input;
        let output = &mut parts.output;
        let attempt = match now < at {
            true => Attempt::Pending(None),
            false => parts.committer.prepare(input, output, now),
        };
        match attempt {
            Attempt::Done => {
                let unfinished = input.ledger.rewind(parts.committer.rewind_to());
                output.metrics.abandon(unfinished);
                output.recovery = None;
                self.tracker().into_iter().for_each(Tracker::rewind);
                return Ok(Phase::Running);
            }
            Attempt::Pending(None) => {}
            Attempt::Pending(Some(error)) => parts.status.note_error(error, now),
            Attempt::Failed(error) => {
                // The group's other members may have the permission that this one was denied.
                if error.is_denied() {
                    input.leave();
                }
                output.renew(BatchSize::Same, now)?;
                self.retry(error, now);
                at = self.retry_at;
            }
        }
        // Until the producer is usable, nothing can be committed.
        self.release(now)?;
        self.wait = POLL_INTERVAL;
        Ok(Phase::Starting { at })
    }

    fn retry(&mut self, error: KafkaError, now: Instant) {
        self.retry_at = now + self.parts.backoff.next_delay();
        self.parts.status.note_retry(error, now);
    }
}
