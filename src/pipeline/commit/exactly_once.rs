//! Transactions that hold the output, the dead letters and the input's offsets.

use std::time::{Duration, Instant};

use super::{Attempt, Committer, Poll};
use crate::kafka::{Consume, KafkaError, Produce, TransactionError};
use crate::pipeline::input::{Input, PendingCommit};
use crate::pipeline::ledger::Rewind;
use crate::pipeline::output::{Breaker, FirstWrite, Output};
use crate::pipeline::wait::CALL_WAIT;
use crate::telemetry::metrics::Metrics;

/// Readers see nothing until a transaction commits, so one that has caught up ends this soon.
/// Each commit idles the producer for tens of milliseconds, so a backlog gets the full interval.
const PROMPT_TRANSACTION: Duration = Duration::from_millis(100);
/// A worker with no more unread than this has caught up. Busy partitions are never all at their end.
const SMALL_BACKLOG: i64 = 10_000;
/// A commit that took this long may have been retried.
const SLOW_COMMIT: Duration = Duration::from_secs(2);

/// Where a time is given, it is when the step began.
enum State {
    /// A new producer, with the old one's commit if that got no answer.
    Initialising(Option<PendingCommit>, Instant),
    /// The old producer's transaction has ended one way or the other, and the offsets tell which.
    InDoubt(PendingCommit),
    /// With the time of its first progress.
    Open(Option<Instant>),
    SendingOffsets(PendingCommit, Instant),
    Committing(PendingCommit, Instant),
    /// The producer is of no more use.
    Closed(Option<PendingCommit>),
}

pub(in crate::pipeline) struct ExactlyOnce {
    interval: Duration,
    transaction_timeout: Duration,
    metrics: Metrics,
    /// The breaker as of the last commit, so that an aborted transaction is not counted twice.
    committed_breaker: Option<Breaker>,
    state: State,
}

impl ExactlyOnce {
    pub fn new(interval: Duration, transaction_timeout: Duration, metrics: &Metrics) -> Self {
        Self {
            interval: interval.min(transaction_timeout / 3),
            transaction_timeout,
            metrics: metrics.clone(),
            committed_breaker: None,
            state: State::Closed(None),
        }
    }

    fn take_state(&mut self) -> State {
        std::mem::replace(&mut self.state, State::Closed(None))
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
                self.state = State::Open(None);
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
        (input.has_met_an_end, output.has_sent) = (false, false);
        output.tally.publish();
        self.committed_breaker = Some(output.breaker.clone());
        let transactions = &self.metrics.transactions;
        transactions.with_label_values(&["committed"]).inc();
    }

    fn count_aborted(&mut self, output: &mut Output<impl Produce>) {
        output.tally.retract();
        let committed = (self.committed_breaker).get_or_insert_with(|| output.breaker.clone());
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
            State::Open(_) if input.ledger.unanswered() > 0 => {
                Attempt::Failed(KafkaError::transient(
                    "the brokers did not acknowledge the transaction's records in time",
                ))
            }
            State::Open(_) => match input.uncommitted() {
                Some(commit) => {
                    self.state = State::SendingOffsets(commit, now);
                    Attempt::Pending(None)
                }
                // Only offsets let the broker fence a member that has lost its partitions.
                None if output.has_sent => Attempt::Failed(KafkaError::transient(
                    "the transaction's input partitions are gone",
                )),
                None => {
                    self.state = State::Open(None);
                    Attempt::Done
                }
            },
            State::SendingOffsets(commit, since) => {
                output.has_sent = true;
                let sent =
                    (output.producer).send_offsets(&commit.commits, &input.consumer, CALL_WAIT);
                match self.attempt(sent, since, now) {
                    Attempt::Done => {
                        self.state = State::Committing(commit, since);
                        Attempt::Pending(None)
                    }
                    unfinished => {
                        self.state = State::SendingOffsets(commit, since);
                        unfinished
                    }
                }
            }
            State::Committing(commit, since) => {
                let committed = output.producer.commit_transaction(CALL_WAIT);
                let attempt = self.attempt(committed, since, now);
                if !matches!(attempt, Attempt::Done) {
                    self.state = State::Committing(commit, since);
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
            state @ (State::Initialising(..) | State::InDoubt(_) | State::Closed(_)) => {
                self.state = state;
                Attempt::Failed(KafkaError::transient("no transaction is open"))
            }
        }
    }
}

/// One partition's end is the occasion to ask. The others may still be far behind.
fn has_caught_up(input: &mut Input<impl Consume>) -> bool {
    std::mem::take(&mut input.has_met_an_end)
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
        let (doubt, since) = match self.take_state() {
            State::Open(_) | State::SendingOffsets(..) => (None, now),
            State::Committing(commit, _) => (Some(commit), now),
            State::Closed(doubt) => (doubt, now),
            State::Initialising(doubt, since) => (doubt, since),
            State::InDoubt(commit) => {
                match input.was_committed(&commit) {
                    Ok(true) => self.count_committed(&commit, input, output),
                    Ok(false) => self.count_aborted(output),
                    Err(error) => {
                        self.state = State::InDoubt(commit);
                        return Attempt::Pending(Some(error));
                    }
                }
                return self.begin(output);
            }
        };
        let attempt = self.attempt(output.producer.init_transactions(CALL_WAIT), since, now);
        match (&attempt, doubt) {
            (Attempt::Done, None) => {
                self.count_aborted(output);
                return self.begin(output);
            }
            (Attempt::Done, Some(commit)) => {
                self.state = State::InDoubt(commit);
                return Attempt::Pending(None);
            }
            (Attempt::Pending(_), doubt) => self.state = State::Initialising(doubt, since),
            (Attempt::Failed(_), doubt) => self.state = State::Closed(doubt),
        }
        attempt
    }

    fn poll(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Poll {
        let State::Open(since) = &mut self.state else {
            return Poll::Nothing;
        };
        if input.ledger.is_committed() {
            return Poll::Nothing;
        }
        let age = now - *since.get_or_insert(now);
        let is_prompt = age >= PROMPT_TRANSACTION && (output.is_live() || has_caught_up(input));
        // The next refusal aborts the transaction, and must not take us back behind this one.
        let is_urgent = std::mem::take(&mut output.has_passed_refusal);
        match is_urgent || age >= self.interval || is_prompt {
            true => Poll::DrainDue,
            false => Poll::Nothing,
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
        output.tally.publish_reads();
    }

    fn close(&mut self, input: &Input<P::Consumer>, output: &mut Output<P>) {
        // An open transaction would hold up readers until it timed out.
        let can_abort = matches!(self.state, State::Open(_) | State::SendingOffsets(..));
        if can_abort && output.has_sent && input.ledger.unanswered() == 0 {
            let _ = output.producer.abort_transaction(SLOW_COMMIT);
        }
        self.count_aborted(output);
        output.tally.publish();
    }
}
