//! Transactions that hold the output, the dead letters and the input's offsets.

use std::time::{Duration, Instant};

use super::committer::{Attempt, CommitPoll, Committer};
use crate::kafka::{Consume, KafkaError, Produce, TransactionError};
use crate::pipeline::worker::input::{Input, PendingCommit};
use crate::pipeline::worker::ledger::Rewind;
use crate::pipeline::worker::output::{Breaker, FirstWrite, Output};
use crate::pipeline::worker::wait::CALL_WAIT;
use crate::telemetry::metrics::Metrics;

/// Readers see nothing until a transaction commits, so a worker that has caught up commits after
/// this long. Each commit idles the producer for tens of milliseconds, so a backlog gets the full
/// interval.
const PROMPT_TRANSACTION: Duration = Duration::from_millis(100);
/// A worker with no more unread than this has caught up. Busy partitions are never all at their end.
const SMALL_BACKLOG: i64 = 10_000;
/// A commit that took this long may have been retried.
const SLOW_COMMIT: Duration = Duration::from_secs(2);

/// Each `Instant` is the time at which the step began.
enum TransactionState {
    /// A new producer, with the old one's commit if that got no answer.
    Initialising(Option<PendingCommit>, Instant),
    /// The old producer's transaction was committed or aborted, and the group's offsets tell which.
    InDoubt(PendingCommit),
    /// Holds the time of the transaction's first progress.
    Open(Option<Instant>),
    SendingOffsets(PendingCommit, Instant),
    Committing(PendingCommit, Instant),
    /// The producer has to be replaced.
    Closed(Option<PendingCommit>),
}

pub(crate) struct ExactlyOnce {
    interval: Duration,
    transaction_timeout: Duration,
    metrics: Metrics,
    /// The breaker as of the last commit, so that an aborted transaction is not counted twice.
    committed_breaker: Option<Breaker>,
    state: TransactionState,
}

impl ExactlyOnce {
    pub fn new(interval: Duration, transaction_timeout: Duration, metrics: &Metrics) -> Self {
        Self {
            interval: interval.min(transaction_timeout / 3),
            transaction_timeout,
            metrics: metrics.clone(),
            committed_breaker: None,
            state: TransactionState::Closed(None),
        }
    }

    fn take_state(&mut self) -> TransactionState {
        std::mem::replace(&mut self.state, TransactionState::Closed(None))
    }

    /// A call that stays pending for a whole transaction's time has failed.
    fn attempt(
        &self,
        outcome: Result<(), TransactionError>,
        since: Instant,
        now: Instant,
    ) -> Attempt {
        match outcome {
            Ok(()) => Attempt::Done,
            Err(TransactionError::Pending(error)) if now < since + self.transaction_timeout => {
                Attempt::Pending(Some(error))
            }
            Err(TransactionError::Pending(error) | TransactionError::Failed(error)) => {
                Attempt::Failed(error)
            }
        }
    }

    fn begin(&mut self, output: &mut Output<impl Produce>) -> Attempt {
        match output.producer.begin_transaction() {
            Ok(()) => {
                self.state = TransactionState::Open(None);
                Attempt::Done
            }
            Err(TransactionError::Pending(error) | TransactionError::Failed(error)) => {
                Attempt::Failed(error)
            }
        }
    }

    fn count_committed<P: Produce>(
        &mut self,
        commit: &PendingCommit,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
    ) {
        input.mark_committed(commit);
        input.has_reached_eof = false;
        output.has_sent = false;
        output.metrics.publish();
        self.committed_breaker = Some(output.breaker.clone());
        let transactions = &self.metrics.transactions;
        transactions.with_label_values(&["committed"]).inc();
    }

    fn count_aborted(&mut self, output: &mut Output<impl Produce>) {
        output.metrics.retract();
        let committed = self
            .committed_breaker
            .get_or_insert_with(|| output.breaker.clone());
        output.breaker.clone_from(committed);
        if std::mem::take(&mut output.has_sent) {
            let transactions = &self.metrics.transactions;
            transactions.with_label_values(&["aborted"]).inc();
        }
    }

    /// Takes the transaction one call further.
    fn advance<P: Produce>(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt {
        match self.take_state() {
            TransactionState::Open(_) if input.ledger.unanswered() > 0 => {
                Attempt::Failed(KafkaError::transient(
                    "the brokers did not acknowledge the transaction's records in time",
                ))
            }
            TransactionState::Open(_) => match input.uncommitted() {
                Some(commit) => {
                    self.state = TransactionState::SendingOffsets(commit, now);
                    Attempt::Pending(None)
                }
                // Only offsets let the broker fence a member that has lost its partitions.
                None if output.has_sent => Attempt::Failed(KafkaError::transient(
                    "the transaction's input partitions are gone",
                )),
                None => {
                    self.state = TransactionState::Open(None);
                    Attempt::Done
                }
            },
            TransactionState::SendingOffsets(commit, since) => {
                self.send_offsets(commit, since, input, output, now)
            }
            TransactionState::Committing(commit, since) => {
                self.finish_commit(commit, since, input, output, now)
            }
            state @ (TransactionState::Initialising(..)
            | TransactionState::InDoubt(_)
            | TransactionState::Closed(_)) => {
                self.state = state;
                Attempt::Failed(KafkaError::transient("no transaction is open"))
            }
        }
    }

    fn send_offsets<P: Produce>(
        &mut self,
        commit: PendingCommit,
        since: Instant,
        input: &Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt {
        output.has_sent = true;
        let sent = output
            .producer
            .send_offsets(&commit.commits, &input.consumer, CALL_WAIT);
        match self.attempt(sent, since, now) {
            Attempt::Done => {
                self.state = TransactionState::Committing(commit, since);
                Attempt::Pending(None)
            }
            unfinished => {
                self.state = TransactionState::SendingOffsets(commit, since);
                unfinished
            }
        }
    }

    fn finish_commit<P: Produce>(
        &mut self,
        commit: PendingCommit,
        since: Instant,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt {
        let committed = output.producer.commit_transaction(CALL_WAIT);
        let attempt = self.attempt(committed, since, now);
        if !matches!(attempt, Attempt::Done) {
            self.state = TransactionState::Committing(commit, since);
            return attempt;
        }
        self.count_committed(&commit, input, output);
        // A retried commit may still be on the wire, and would end the next transaction.
        // A new producer's epoch makes the broker refuse it.
        if now + CALL_WAIT > since + SLOW_COMMIT {
            output.request_renewal();
            return Attempt::Done;
        }
        self.begin(output)
    }
}

/// The backlog is checked only when some partition reaches its end. The others may still be far
/// behind.
fn has_caught_up(input: &mut Input<impl Consume>) -> bool {
    std::mem::take(&mut input.has_reached_eof)
        && input
            .backlog()
            .is_some_and(|unread| unread <= SMALL_BACKLOG)
}

impl<P: Produce> Committer<P> for ExactlyOnce {
    fn first_write(&self) -> FirstWrite {
        FirstWrite::Pipelined
    }

    fn rewind_to(&self) -> Rewind {
        Rewind::LastCommit
    }

    fn time_limit(&self) -> Duration {
        self.transaction_timeout
    }

    fn prepare(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt {
        let (unanswered, since) = match self.take_state() {
            TransactionState::Open(_) | TransactionState::SendingOffsets(..) => (None, now),
            TransactionState::Committing(commit, _) => (Some(commit), now),
            TransactionState::Closed(unanswered) => (unanswered, now),
            TransactionState::Initialising(unanswered, since) => (unanswered, since),
            TransactionState::InDoubt(commit) => {
                match input.was_committed(&commit) {
                    Ok(true) => self.count_committed(&commit, input, output),
                    Ok(false) => self.count_aborted(output),
                    Err(error) => {
                        self.state = TransactionState::InDoubt(commit);
                        return Attempt::Pending(Some(error));
                    }
                }
                return self.begin(output);
            }
        };
        let attempt = self.attempt(output.producer.init_transactions(CALL_WAIT), since, now);
        match (&attempt, unanswered) {
            (Attempt::Done, None) => {
                self.count_aborted(output);
                return self.begin(output);
            }
            (Attempt::Done, Some(commit)) => {
                self.state = TransactionState::InDoubt(commit);
                return Attempt::Pending(None);
            }
            (Attempt::Pending(_), unanswered) => {
                self.state = TransactionState::Initialising(unanswered, since)
            }
            (Attempt::Failed(_), unanswered) => self.state = TransactionState::Closed(unanswered),
        }
        attempt
    }

    fn poll(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> CommitPoll {
        let TransactionState::Open(since) = &mut self.state else {
            return CommitPoll::Nothing;
        };
        if input.ledger.is_committed() {
            return CommitPoll::Nothing;
        }
        let age = now - *since.get_or_insert(now);
        let is_prompt = age >= PROMPT_TRANSACTION && (output.is_live() || has_caught_up(input));
        // Commit a refused record's dead letter at once. Otherwise the next refusal would abort it
        // too.
        let is_urgent = std::mem::take(&mut output.has_passed_refusal);
        match is_urgent || age >= self.interval || is_prompt {
            true => CommitPoll::DrainDue,
            false => CommitPoll::Nothing,
        }
    }

    fn commit(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt {
        let attempt = self.advance(input, output, now);
        if let Attempt::Failed(error) = &attempt {
            output.request_recovery(error.clone());
        }
        attempt
    }

    fn publish(&self, output: &mut Output<P>) {
        output.metrics.publish_reads();
    }

    fn close(&mut self, input: &Input<P::Consumer>, output: &mut Output<P>) {
        // An open transaction would hold up readers until it timed out.
        let can_abort = matches!(
            self.state,
            TransactionState::Open(_) | TransactionState::SendingOffsets(..)
        );
        if can_abort && output.has_sent && input.ledger.unanswered() == 0 {
            let _ = output.producer.abort_transaction(SLOW_COMMIT);
        }
        self.count_aborted(output);
        output.metrics.publish();
    }
}
