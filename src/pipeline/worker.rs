//! One consumer and one producer on one thread, which keeps each input partition's order.
//!
//! This is the only loop that waits. Every turn takes in delivery reports, rebalances and the stop
//! signal, and then makes one short step in the present [`Phase`].
//!
//! Every failed delivery has one remedy: replace the producer and read again from a safe offset.
//! Sending a single record again would put it behind later ones.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::budget::Share;
use super::commit::{Attempt, Committer, Poll};
use super::dispatch::Dispatcher;
use super::input::{Input, Reach};
use super::ledger::Rewind;
use super::output::Output;
use super::status::Status;
use super::stop::Stop;
use super::wait::{Hold, POLL_INTERVAL};
use crate::error::Error;
use crate::kafka::{BatchSize, Consume, KafkaError, Partition, Produce, Rebalance};
use crate::time::{Backoff, Clock};

/// How long the failed producer gets to report on the rest. What it leaves open is sent again.
const LAST_REPORTS: Duration = Duration::from_secs(5);
/// A wait that nothing is expected to cut short.
const IDLE: Duration = Duration::from_millis(100);
/// The same for input, among many pipelines. A record does cut it short.
const LONG_IDLE: Duration = Duration::from_millis(500);
/// How long a replay that has finished its partitions keeps them from another pipeline's replay.
const REPLAY_TURN: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// A new producer is being made usable, from `at` on.
    Starting {
        at: Instant,
    },
    Running,
    /// Nothing is read. The delivery reports have until `by`, and then comes a commit.
    Draining {
        by: Instant,
    },
    /// The producer has failed, and has until `by` for its last reports.
    Recovering {
        by: Instant,
    },
    Done,
}

/// What a [`Worker`] is given.
pub(super) struct WorkerParts<P: Produce> {
    pub input: Input<P::Consumer>,
    pub dispatcher: Dispatcher,
    pub output: Output<P>,
    pub committer: Box<dyn Committer<P>>,
    pub status: Status,
    pub stop: Arc<Stop>,
    pub clock: Box<dyn Clock>,
    pub backoff: Backoff,
    /// Set where pipelines share their memory.
    pub share: Option<Share>,
    /// The longest outage to wait out. `None` is any.
    pub gives_up_after: Option<Duration>,
}

/// Partitions that the group is waiting for.
struct Revocation {
    partitions: Vec<Partition>,
    /// Until when it may be kept waiting.
    by: Instant,
    /// Whether a drain began after it came. An earlier commit carries the old generation.
    has_own_drain: bool,
}

pub(super) struct Worker<P: Produce> {
    parts: WorkerParts<P>,
    phase: Phase,
    revoking: Option<Revocation>,
    /// After an error, nothing is tried again before this.
    retry_at: Instant,
    /// Since when a bounded run has been waiting for the rest of its group.
    finished_at: Option<Instant>,
    /// How long the next turn may wait for a delivery report.
    wait: Duration,
    /// What ends the run, once the records before it are committed.
    failure: Option<Error>,
}

impl<P: Produce> Worker<P> {
    pub(super) fn new(parts: WorkerParts<P>) -> Self {
        let now = parts.clock.now().instant;
        Self {
            retry_at: now,
            parts,
            phase: Phase::Starting { at: now },
            revoking: None,
            finished_at: None,
            wait: Duration::ZERO,
            failure: None,
        }
    }

    #[cfg(test)]
    pub(super) fn phase(&self) -> Phase {
        self.phase
    }

    /// Works until the pipeline stops. `Ok` means that nothing will come again.
    pub(super) fn run(&mut self) -> Result<(), Error> {
        loop {
            if let ControlFlow::Break(outcome) = self.turn() {
                return outcome;
            }
        }
    }

    pub(super) fn turn(&mut self) -> ControlFlow<Result<(), Error>> {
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

    /// What no wait may hold up. Returns the time.
    fn serve_events(&mut self) -> Result<Instant, Error> {
        let (parts, wait) = (&mut self.parts, std::mem::take(&mut self.wait));
        (parts.output).poll(&mut parts.input.ledger, wait, &*parts.clock);
        parts.input.consumer.serve_events()?;
        let now = parts.clock.now().instant;
        self.follow_rebalances(now)?;
        let parts = &mut self.parts;
        if parts.status.is_due(now) {
            parts.committer.publish(&mut parts.output);
            let schemas = &*parts.dispatcher.schemas;
            (parts.status).publish(&parts.input, &parts.output, schemas, now);
            if let Some(share) = &mut parts.share {
                let bytes = share.update(parts.output.was_active(), now);
                parts.input.consumer.limit_memory(bytes / 2);
                parts.output.limit_memory(bytes / 2);
            }
            self.check_deadlines(now)?;
        }
        Ok(now)
    }

    fn follow_rebalances(&mut self, now: Instant) -> Result<(), Error> {
        if self.revoking.is_none() {
            match self.parts.input.consumer.next_rebalance() {
                None => {}
                Some(Rebalance::Assign(added)) => self.parts.input.assign(added)?,
                Some(Rebalance::Revoke(partitions)) => {
                    self.revoking = Some(Revocation {
                        partitions,
                        by: now + self.parts.committer.time_limit(),
                        has_own_drain: false,
                    });
                }
            }
        }
        let is_lost = || self.parts.input.consumer.has_lost_assignment();
        match &self.revoking {
            Some(r) if r.partitions.is_empty() || now > r.by || is_lost() => self.release(now),
            _ => Ok(()),
        }
    }

    /// Answers a pending revocation, whether or not its partitions are committed.
    fn release(&mut self, now: Instant) -> Result<(), Error> {
        let Some(gone) = self.revoking.take().map(|r| r.partitions) else {
            return Ok(());
        };
        let input = &self.parts.input;
        let mut slots = gone.iter().filter_map(|p| input.ledger.find(p));
        if slots.any(|slot| !input.ledger.is_committed_in(slot) || input.would_repeat_in(slot)) {
            let why = "input partitions were taken away with records uncommitted";
            match self.parts.committer.rewind_to() {
                Rewind::LastCommit => {
                    (self.parts.output).request_recovery(KafkaError::transient(why))
                }
                Rewind::FirstUnfinished if self.parts.stop.is_requested() => {
                    self.fail(
                        Error::Failed(format!("{why}, which will be read again")),
                        now,
                    );
                }
                Rewind::FirstUnfinished => {}
            }
        }
        self.parts.status.set_hold(None, now);
        self.parts.input.revoke(gone)
    }

    fn check_deadlines(&self, now: Instant) -> Result<(), Error> {
        let parts = &self.parts;
        let (cause, length) = parts.status.outage(now).unzip();
        let has_given_up = (length.zip(parts.gives_up_after)).is_some_and(|(now, most)| now > most);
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
            Phase::Running => Ok(self.work(now)),
            Phase::Draining { by } => self.drain(by, now),
            Phase::Recovering { by } => self.recover(by, now),
            Phase::Done => Ok(Phase::Done),
        }
    }

    fn start(&mut self, mut at: Instant, now: Instant) -> Result<Phase, Error> {
        if self.may_exit() {
            return Ok(Phase::Done);
        }
        let parts = &mut self.parts;
        let (input, output) = (&mut parts.input, &mut parts.output);
        let attempt = match now < at {
            true => Attempt::Pending(None),
            false => parts.committer.prepare(input, output, now),
        };
        match attempt {
            Attempt::Done => {
                let unfinished = input.ledger.rewind(parts.committer.rewind_to());
                output.tally.abandon(unfinished);
                output.recovery = None;
                return Ok(Phase::Running);
            }
            Attempt::Pending(None) => {}
            Attempt::Pending(Some(error)) => parts.status.note_error(error, now),
            Attempt::Failed(error) => {
                // The other members may have the right that this one lacks.
                if error.is_denied() {
                    input.leave();
                }
                output.renew(BatchSize::Same)?;
                self.retry(error, now);
                at = self.retry_at;
            }
        }
        // Until the producer is usable, nothing can be committed.
        self.release(now)?;
        self.wait = POLL_INTERVAL;
        Ok(Phase::Starting { at })
    }

    fn work(&mut self, now: Instant) -> Phase {
        if self.may_exit() {
            return Phase::Done;
        }
        // No commit may come between a delete's copy and its dead letter.
        match (self.parts.input.ledger.is_half_sent(), &self.failure) {
            (false, _) => {}
            (true, None) => return self.read_on(now),
            (true, Some(_)) => {
                self.parts.output.request_renewal();
                return Phase::Running;
            }
        }
        if let Some(revocation) = &mut self.revoking {
            revocation.has_own_drain = true;
            return self.begin_drain(now);
        }
        if now < self.retry_at {
            self.wait = POLL_INTERVAL;
            return Phase::Running;
        }
        let (is_stopping, owes_records) = (self.parts.stop.is_requested(), self.owes_records());
        if (is_stopping && !owes_records) || self.parts.input.has_read_to_the_end() {
            return self.begin_drain(now);
        }
        self.finished_at = None;
        let parts = &mut self.parts;
        match (parts.committer).poll(&mut parts.input, &mut parts.output, now) {
            Poll::Nothing => {}
            Poll::DrainDue => return self.begin_drain(now),
            Poll::Outcome(Ok(())) => self.note_success(),
            Poll::Outcome(Err(error)) => parts.status.note_error(error, now),
        }
        self.read_on(now)
    }

    fn read_on(&mut self, now: Instant) -> Phase {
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
        let parts = &mut self.parts;
        let (input, output, dispatcher) =
            (&mut parts.input, &mut parts.output, &mut parts.dispatcher);
        input.join()?;
        // Delivery reports come on another queue, so look up often while some are due.
        let hold = input.fetch(match input.ledger.unanswered() {
            _ if output.is_gathering() => Duration::ZERO,
            1.. => Duration::from_millis(2),
            0 if input.ledger.is_committed() && input.has_joined() => {
                parts.share.as_ref().map_or(IDLE, |_| LONG_IDLE)
            }
            0 => POLL_INTERVAL,
        });
        let now = parts.clock.now();
        let mut has_advanced = false;
        let hold = match hold {
            Some(hold) => Ok(Some(hold)),
            None => input.read(now, reach, |ledger, record| {
                let taken = dispatcher.take(&record, ledger, output);
                has_advanced |= matches!(taken, Ok(None));
                taken
            }),
        };
        dispatcher.report_schemas();
        let hold = hold?;
        if matches!(hold, Some(Hold::Schema | Hold::Topic)) {
            input.look_ahead(|message| dispatcher.foresee(message, output, now));
        }
        match &hold {
            None if has_advanced => output.expect_more(),
            // The look-up of a schema has already waited, and that of a topic is about to.
            None | Some(Hold::Schema) => {}
            Some(Hold::Topic) if has_advanced => {}
            Some(Hold::Deliveries) if output.recovery.is_some() => {}
            Some(Hold::Deliveries) => self.wait = POLL_INTERVAL,
            Some(Hold::Topic) => {
                self.wait = POLL_INTERVAL;
                if let Some(error) = output.topic_error() {
                    parts.status.note_retry(error, now.instant);
                }
            }
            Some(Hold::Kafka(error)) => {
                self.retry_at = now.instant + parts.backoff.next_delay();
                parts.status.note_error(error.clone(), now.instant);
            }
        }
        // Many short waits for schemas or topics are not one long one.
        if has_advanced && matches!(hold, Some(Hold::Schema | Hold::Topic)) {
            parts.status.set_hold(None, now.instant);
        }
        parts.status.set_hold(hold, now.instant);
        Ok(())
    }

    fn begin_drain(&mut self, now: Instant) -> Phase {
        if self.parts.input.ledger.unanswered() > 0 {
            self.parts.output.flush();
        }
        // A fifth of the time is kept for committing the prefix, should the rest not arrive.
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

    fn drain(&mut self, by: Instant, now: Instant) -> Result<Phase, Error> {
        let parts = &mut self.parts;
        if parts.input.ledger.unanswered() > 0 && now < by {
            self.wait = POLL_INTERVAL;
            return Ok(self.phase);
        }
        match (parts.committer).commit(&mut parts.input, &mut parts.output, now) {
            Attempt::Pending(error) => {
                error
                    .into_iter()
                    .for_each(|e| parts.status.note_error(e, now));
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

    fn recover(&mut self, by: Instant, now: Instant) -> Result<Phase, Error> {
        let output = &mut self.parts.output;
        if self.parts.input.ledger.unanswered() > 0 && now < by {
            output.producer.purge_queue();
            self.wait = POLL_INTERVAL;
            return Ok(self.phase);
        }
        let cause = output.recovery.take().unwrap_or_default();
        let error = (!cause.is_explained).then(|| {
            (cause.error)
                .or_else(|| output.producer.fatal_error())
                .or_else(|| output.producer.recent_error())
                .unwrap_or_else(|| KafkaError::transient("the producer gave up some records"))
        });
        output.renew(cause.batches)?;
        self.parts.status.set_hold(None, now);
        if let Some(error) = error {
            self.retry(error, now);
        }
        if let Some(error) = cause.dead_end {
            self.fail(error, now);
        }
        Ok(Phase::Starting { at: now })
    }

    fn retry(&mut self, error: KafkaError, now: Instant) {
        self.retry_at = now + self.parts.backoff.next_delay();
        self.parts.status.note_retry(error, now);
    }

    fn note_success(&mut self) {
        self.parts.backoff.reset();
        self.parts.status.clear_error();
    }

    /// Stops the pipeline. The loop goes on until what came before the failure is committed.
    fn fail(&mut self, error: Error, now: Instant) {
        self.failure.get_or_insert(error);
        self.parts.stop.request(now);
    }

    /// Whether a stop has to wait for records to be read again, or else the next run repeats them.
    fn owes_records(&self) -> bool {
        self.parts.stop.is_requested() && self.failure.is_none() && self.parts.input.would_repeat()
    }

    fn may_exit(&self) -> bool {
        self.parts.stop.is_requested()
            && self.parts.input.ledger.is_committed()
            && !self.owes_records()
    }
}
