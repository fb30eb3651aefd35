//! The loop itself: each turn serves the events, and then makes one step in the current phase.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::state::{Phase, Worker};
use crate::error::Error;
use crate::kafka::{Consume, Produce};

/// How long a failed producer gets for its remaining delivery reports. Records without one are sent
/// again.
const LAST_REPORTS: Duration = Duration::from_secs(5);

impl<P: Produce> Worker<P> {
    /// Works until the pipeline stops. `Ok` means that the next run will repeat no record.
    pub(crate) fn run(&mut self) -> Result<(), Error> {
        loop {
            if let ControlFlow::Break(outcome) = self.turn() {
                return outcome;
            }
        }
    }

    pub(crate) fn turn(&mut self) -> ControlFlow<Result<(), Error>> {
        let outcome = match self.serve_events().and_then(|now| self.step(now)) {
            Ok(Phase::Done) => Ok(()),
            Ok(phase) => {
                self.phase = phase;
                return ControlFlow::Continue(());
            }
            Err(error) => Err(error),
        };
        let parts = &mut self.parts;
        parts.committer.close(&parts.input, &mut parts.output);
        // The consumer could not close with a rebalance unanswered.
        if let Some(revocation) = self.revoking.take() {
            let _ = parts.input.revoke(revocation.partitions);
        }
        ControlFlow::Break(self.failure.take().map_or(outcome, Err))
    }

    /// Serves delivery reports, rebalances and the status, whatever the phase. Returns the time.
    fn serve_events(&mut self) -> Result<Instant, Error> {
        // A poll sends buffered records, so a freeze must be noticed before it.
        self.read_clock();
        let parts = &mut self.parts;
        let wait = std::mem::take(&mut self.wait);
        parts
            .output
            .poll(&mut parts.input.ledger, wait, &*parts.clock);
        parts.input.consumer.serve_events()?;
        let now = self.read_clock().instant;
        self.follow_rebalances(now)?;
        let parts = &mut self.parts;
        if parts.status.is_due(now) {
            parts.committer.publish(&mut parts.output);
            let schemas = &*parts.dispatcher.schemas;
            let tracker = parts.dispatcher.tracker.as_ref();
            let restore = tracker.and_then(|tracker| tracker.outage());
            parts
                .status
                .publish(&parts.input, &parts.output, schemas, restore, now);
            if let Some(share) = &mut parts.share {
                let bytes = share.update(parts.output.was_active(), now);
                parts.input.consumer.limit_memory(bytes / 2);
                parts.output.limit_memory(bytes / 2);
            }
            self.check_deadlines(now)?;
        }
        Ok(now)
    }

    fn check_deadlines(&self, now: Instant) -> Result<(), Error> {
        let parts = &self.parts;
        let (cause, length) = parts.status.outage(now).unzip();
        let has_given_up = length
            .zip(parts.gives_up_after)
            .is_some_and(|(length, limit)| length > limit);
        if !has_given_up && parts.stop.deadline().is_none_or(|deadline| now <= deadline) {
            return Ok(());
        }
        Err(Error::Failed(format!(
            "gave up with {} records unacknowledged; everything uncommitted will be read again. \
             The cause: {}",
            parts.input.ledger.unanswered(),
            cause.unwrap_or_else(|| "the brokers did not answer in time".into()),
        )))
    }

    fn step(&mut self, now: Instant) -> Result<Phase, Error> {
        match self.phase {
            Phase::Starting { at } => self.start(at, now),
            Phase::Running | Phase::Draining { .. } if self.parts.output.recovery.is_some() => {
                let by = now + LAST_REPORTS;
                Ok(Phase::Recovering { by })
            }
            Phase::Running => self.work(now),
            Phase::Draining { by } => self.drain(by, now),
            Phase::Recovering { by } => self.recover(by, now),
            Phase::Done => Ok(Phase::Done),
        }
    }
}
