//! The `Draining` phase: waits for the delivery reports, and commits.

use std::time::{Duration, Instant};

use super::state::{IDLE, Phase, Worker};
use crate::error::Error;
use crate::kafka::{KafkaError, Produce};
use crate::pipeline::worker::commit::Attempt;
use crate::pipeline::worker::ledger::Rewind;
use crate::pipeline::worker::wait::POLL_INTERVAL;

/// How long a finished replay keeps its partitions before it lets another pipeline's replay have
/// them.
const REPLAY_TURN: Duration = Duration::from_secs(10);

impl<P: Produce> Worker<P> {
    pub(super) fn begin_drain(&mut self, now: Instant) -> Phase {
        if self.parts.input.ledger.unanswered() > 0 {
            self.parts.output.flush();
        }
        // A fifth of the time is kept for committing the finished records, in case some reports do
        // not arrive.
        let limit = self.parts.committer.time_limit();
        let deadlines = [
            self.revoking.as_ref().map(|r| r.by),
            self.parts.stop.deadline(),
        ];
        let end = deadlines
            .into_iter()
            .flatten()
            .fold(now + limit, Instant::min);
        let by = now + end.saturating_duration_since(now) * 4 / 5;
        Phase::Draining { by }
    }

    pub(super) fn drain(&mut self, by: Instant, now: Instant) -> Result<Phase, Error> {
        let parts = &mut self.parts;
        let ledger = &mut parts.input.ledger;
        let is_saved = match &mut parts.dispatcher.tracker {
            Some(tracker) => tracker.flush(ledger, &mut parts.output, self.clock_read_at)?,
            None => true,
        };
        if (ledger.unanswered() > 0 || !is_saved) && now < by {
            self.wait = POLL_INTERVAL;
            return Ok(self.phase);
        }
        if !is_saved && parts.committer.rewind_to() == Rewind::LastCommit {
            let why = "the brokers did not acknowledge the transaction's state in time";
            parts.output.request_recovery(KafkaError::transient(why));
            return Ok(self.phase);
        }
        match parts
            .committer
            .commit(&mut parts.input, &mut parts.output, now)
        {
            Attempt::Pending(error) => {
                if let Some(error) = error {
                    parts.status.note_error(error, now);
                }
                return Ok(self.phase);
            }
            Attempt::Failed(error) => {
                // Perhaps a rebalance is in the way, and the next turns let it through.
                self.retry_at = now + IDLE;
                parts.status.note_error(error, now);
            }
            Attempt::Done if parts.input.ledger.is_committed() => {
                self.note_success();
                if self.revoking.is_none() && self.parts.input.has_read_to_the_end() {
                    self.await_group(now)?;
                }
            }
            Attempt::Done => self.wait = POLL_INTERVAL,
        }
        if self.revoking.as_ref().is_some_and(|r| r.has_own_drain) {
            self.release(now)?;
        }
        Ok(Phase::Running)
    }

    /// Ends a bounded run if the whole group has reached the end.
    fn await_group(&mut self, now: Instant) -> Result<(), Error> {
        let parts = &mut self.parts;
        if parts.input.has_group_finished()? {
            parts.stop.complete(now);
            return Ok(());
        }
        self.wait = IDLE;
        // Two pipelines' replays in one group would each wait for the other's partitions.
        if parts.input.is_replay() && now > *self.finished_at.get_or_insert(now) + REPLAY_TURN {
            parts.input.leave();
            self.retry_at = now + REPLAY_TURN / 2 + parts.backoff.next_delay();
        }
        Ok(())
    }
}
