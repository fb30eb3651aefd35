//! Plain offset commits, made in the background while records flow.

use std::time::{Duration, Instant};

use super::committer::{Attempt, CommitPoll, Committer};
use crate::kafka::{Consume, KafkaError, Produce};
use crate::pipeline::worker::input::{Input, PendingCommit};
use crate::pipeline::worker::ledger::Rewind;
use crate::pipeline::worker::output::{FirstWrite, Output};
use crate::pipeline::worker::wait::POLL_INTERVAL;

/// One commit is under way at a time, so that none can overtake another.
enum CommitState {
    /// Holds the time of the oldest uncommitted progress.
    Idle(Option<Instant>),
    Periodic(PendingCommit, Instant),
    /// A commit that the worker waits for, at the end of a drain.
    Awaited(PendingCommit, Instant),
}

pub(crate) struct AtLeastOnce {
    interval: Duration,
    drain_timeout: Duration,
    state: CommitState,
}

impl AtLeastOnce {
    pub fn new(interval: Duration, drain_timeout: Duration) -> Self {
        Self {
            interval,
            drain_timeout,
            state: CommitState::Idle(None),
        }
    }

    /// A failed commit loses nothing: its offsets stay due, and go with the next.
    fn outcome(
        &mut self,
        input: &mut Input<impl Consume>,
        wait: Duration,
    ) -> Option<Result<(), KafkaError>> {
        let (CommitState::Periodic(commit, since) | CommitState::Awaited(commit, since)) =
            &self.state
        else {
            return None;
        };
        let outcome = input.consumer.commit_outcome(wait)?;
        if outcome.is_ok() {
            input.mark_committed(commit);
        }
        self.state = CommitState::Idle(Some(*since));
        Some(outcome)
    }
}

fn start(input: &mut Input<impl Consume>) -> Option<PendingCommit> {
    let commit = input.uncommitted()?;
    input.consumer.start_commit(&commit.commits);
    Some(commit)
}

impl<P: Produce> Committer<P> for AtLeastOnce {
    fn first_write(&self) -> FirstWrite {
        FirstWrite::Awaited
    }

    fn rewind_to(&self) -> Rewind {
        Rewind::FirstUnfinished
    }

    fn time_limit(&self) -> Duration {
        self.drain_timeout
    }

    fn prepare(&mut self, _: &mut Input<P::Consumer>, _: &mut Output<P>, _: Instant) -> Attempt {
        Attempt::Done
    }

    fn poll(
        &mut self,
        input: &mut Input<P::Consumer>,
        _: &mut Output<P>,
        now: Instant,
    ) -> CommitPoll {
        match self.state {
            CommitState::Idle(_) if input.ledger.is_committed() => {
                self.state = CommitState::Idle(None)
            }
            CommitState::Idle(None) => self.state = CommitState::Idle(Some(now)),
            CommitState::Idle(Some(since)) if now >= since + self.interval => {
                if let Some(commit) = start(input) {
                    self.state = CommitState::Periodic(commit, now);
                }
            }
            _ => {}
        }
        self.outcome(input, Duration::ZERO)
            .map_or(CommitPoll::Nothing, CommitPoll::Outcome)
    }

    fn commit(
        &mut self,
        input: &mut Input<P::Consumer>,
        _: &mut Output<P>,
        now: Instant,
    ) -> Attempt {
        if let CommitState::Idle(_) = self.state {
            match start(input) {
                Some(commit) => self.state = CommitState::Awaited(commit, now),
                None => return Attempt::Done,
            }
        }
        let is_awaited = matches!(self.state, CommitState::Awaited(..));
        match self.outcome(input, POLL_INTERVAL) {
            Some(Err(error)) if is_awaited => Attempt::Failed(error),
            _ => Attempt::Pending(None),
        }
    }

    fn publish(&self, output: &mut Output<P>) {
        output.metrics.publish();
    }

    fn close(&mut self, _: &Input<P::Consumer>, output: &mut Output<P>) {
        output.metrics.publish();
    }
}
