//! The `Running` phase: reads and dispatches batches while nothing else is due.

use std::time::{Duration, Instant};

use super::state::{IDLE, Ownership, Phase, Worker, WorkerParts};
use crate::error::Error;
use crate::kafka::{KafkaError, Produce};
use crate::pipeline::worker::commit::CommitPoll;
use crate::pipeline::worker::input::Reach;
use crate::pipeline::worker::tracker::Tracker;
use crate::pipeline::worker::wait::{POLL_INTERVAL, WaitReason};

/// How long an idle worker waits for input when the process runs several pipelines. A record ends
/// the wait at once.
const LONG_IDLE: Duration = Duration::from_millis(500);

impl<P: Produce> Worker<P> {
    pub(super) fn work(&mut self, now: Instant) -> Result<Phase, Error> {
        let parts = &mut self.parts;
        if let Some(tracker) = &mut parts.dispatcher.tracker {
            let ledger = &mut parts.input.ledger;
            let restored = tracker.take_restored(ledger, now);
            tracker.step(ledger, &mut parts.output, self.clock_read_at)?;
            restored.unwrap_or_else(|error| self.fail(error, now));
        }
        Ok(self.read_or_drain(now))
    }

    fn read_or_drain(&mut self, now: Instant) -> Phase {
        if self.may_exit() {
            return Phase::Done;
        }
        // No commit may fall between the writes of one record.
        if self.parts.input.ledger.is_partly_sent() {
            if self.failure.is_none() {
                return self.keep_reading(now);
            }
            self.parts.output.request_renewal();
            return Phase::Running;
        }
        if let Some(revocation) = &mut self.revoking {
            revocation.has_own_drain = true;
            return self.begin_drain(now);
        }
        if now < self.retry_at {
            self.wait = POLL_INTERVAL;
            return Phase::Running;
        }
        let may_stop = self.parts.stop.is_requested() && !self.must_finish_rereads();
        let is_full = self.tracker().is_some_and(|tracker| tracker.is_full());
        if may_stop || is_full || self.parts.input.has_read_to_the_end() {
            return self.begin_drain(now);
        }
        self.finished_at = None;
        self.write_if_allowed(now)
    }

    /// Reads on, unless a pause, a doubt about ownership or a due commit comes first.
    fn write_if_allowed(&mut self, now: Instant) -> Phase {
        match self.may_write() {
            Ok(true) => {}
            Ok(false) if self.parts.input.ledger.is_committed() => {
                self.tracker().into_iter().for_each(Tracker::clear);
                self.wait = POLL_INTERVAL;
                return Phase::Running;
            }
            Ok(false) => return self.begin_drain(now),
            Err(KafkaError::Fatal(error)) => {
                self.fail(error, now);
                return Phase::Running;
            }
            Err(error) => {
                self.retry_at = now + self.parts.backoff.next_delay();
                self.parts.status.note_error(error, now);
                return Phase::Running;
            }
        }
        let parts = &mut self.parts;
        match parts
            .committer
            .poll(&mut parts.input, &mut parts.output, now)
        {
            CommitPoll::Nothing => parts.output.regrow_batches(now),
            CommitPoll::DrainDue => return self.begin_drain(now),
            CommitPoll::Outcome(Ok(())) => self.note_success(),
            CommitPoll::Outcome(Err(error)) => parts.status.note_error(error, now),
        }
        self.keep_reading(now)
    }

    /// Whether records may be sent. If not, what is uncommitted has to be committed first.
    fn may_write(&mut self) -> Result<bool, KafkaError> {
        let WorkerParts { input, pause, .. } = &mut self.parts;
        match self.ownership {
            Ownership::Confirmed => {}
            Ownership::InDoubt => {
                input.require_commits()?;
                self.ownership = Ownership::Confirming;
                return Ok(false);
            }
            Ownership::Confirming if !input.ledger.is_committed() => return Ok(false),
            Ownership::Confirming => self.ownership = Ownership::Confirmed,
        }
        let now_ms = self.clock_read_at.unix_ms;
        if input.is_replay() {
            let lapsed =
                "the pipeline's pause has lapsed, so the other letters wait for the next replay";
            return match pause.has_lapsed(now_ms) {
                true => Err(Error::Failed(lapsed.into()).into()),
                false => Ok(true),
            };
        }
        let id = pause.in_force(now_ms);
        if id.is_none() || input.ledger.len() == 0 {
            input.answer_pause(id)?;
        }
        if id.is_some() {
            input.join()?;
        }
        Ok(id.is_none())
    }

    fn keep_reading(&mut self, now: Instant) -> Phase {
        let reach = match self.parts.stop.is_requested() {
            true => Reach::Rereads,
            false => Reach::All,
        };
        if let Err(error) = self.read(reach) {
            self.fail(error, now);
        }
        Phase::Running
    }

    /// Reads and handles one batch, or waits a little.
    fn read(&mut self, reach: Reach) -> Result<(), Error> {
        self.parts.input.join()?;
        let wait_reason = self.parts.input.fetch(self.fetch_timeout());
        let now = self.read_clock();
        let parts = &mut self.parts;
        let input = &mut parts.input;
        let output = &mut parts.output;
        let dispatcher = &mut parts.dispatcher;
        let mut has_advanced = false;
        let wait_reason = match wait_reason {
            Some(wait_reason) => Ok(Some(wait_reason)),
            None => input.read(now, reach, |ledger, record| {
                let taken = dispatcher.take(&record, ledger, output);
                has_advanced |= matches!(taken, Ok(None));
                taken
            }),
        };
        dispatcher.report_schemas();
        let wait_reason = wait_reason?;
        if matches!(wait_reason, Some(WaitReason::Schema | WaitReason::Topic)) {
            input.look_ahead(|message| dispatcher.prefetch(message, output, now));
        }
        if let Some(WaitReason::State(slot)) = wait_reason
            && !input.is_replay()
        {
            input.await_state(slot);
            return Ok(());
        }
        self.note_wait(wait_reason, has_advanced, now.instant);
        Ok(())
    }

    fn fetch_timeout(&self) -> Duration {
        let WorkerParts {
            input,
            output,
            share,
            ..
        } = &self.parts;
        match input.ledger.unanswered() {
            _ if output.is_gathering() => Duration::ZERO,
            // Delivery reports come on another queue, which has to be polled often.
            1.. => Duration::from_millis(2),
            0 if input.ledger.is_committed() && input.has_joined() => {
                share.as_ref().map_or(IDLE, |_| LONG_IDLE)
            }
            0 => POLL_INTERVAL,
        }
    }

    /// Sets how long the next turn waits, and tells the status why.
    fn note_wait(&mut self, wait_reason: Option<WaitReason>, has_advanced: bool, now: Instant) {
        let parts = &mut self.parts;
        let output = &mut parts.output;
        match &wait_reason {
            None if has_advanced => output.expect_more(),
            // A schema lookup has already waited, so the next turn need not.
            None | Some(WaitReason::Schema) => {}
            Some(WaitReason::Topic) if has_advanced => {}
            Some(WaitReason::Deliveries) if output.recovery.is_some() => {}
            Some(WaitReason::Deliveries | WaitReason::State(_)) => self.wait = POLL_INTERVAL,
            Some(WaitReason::Topic) => {
                self.wait = POLL_INTERVAL;
                if let Some(error) = output.topic_error() {
                    parts.status.note_retry(error, now);
                }
            }
            Some(WaitReason::Kafka(error)) => {
                self.retry_at = now + parts.backoff.next_delay();
                parts.status.note_error(error.clone(), now);
            }
        }
        // Restart the wait's timer, so that many short waits are not reported as an outage.
        if has_advanced && matches!(wait_reason, Some(WaitReason::Schema | WaitReason::Topic)) {
            parts.status.set_wait_reason(None, now);
        }
        parts.status.set_wait_reason(wait_reason, now);
    }
}
