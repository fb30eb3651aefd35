//! A worker's parts, and what it remembers between turns.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::Error;
use crate::kafka::{KafkaError, Partition, Produce};
use crate::pipeline::replay::pause::KnownPause;
use crate::pipeline::stop::Stop;
use crate::pipeline::worker::budget::Share;
use crate::pipeline::worker::commit::Committer;
use crate::pipeline::worker::dispatch::Dispatcher;
use crate::pipeline::worker::input::Input;
use crate::pipeline::worker::output::Output;
use crate::pipeline::worker::status::Status;
use crate::pipeline::worker::tracker::Tracker;
use crate::time::{Backoff, Clock, Moment};

/// How long a turn waits when there is nothing to do.
pub(super) const IDLE: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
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
pub(crate) struct WorkerParts<P: Produce> {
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
    /// The longest outage to wait out. `None` is no limit.
    pub gives_up_after: Option<Duration>,
    /// How long the process can be frozen before the group may give its partitions away.
    pub safe_session: Duration,
    pub pause: Arc<KnownPause>,
}

/// Whether the partitions are still this worker's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    Confirmed,
    /// The process was frozen for a whole session timeout.
    InDoubt,
    /// A commit has been requested since the freeze. It succeeds only if the worker is still a
    /// member.
    Confirming,
}

/// Partitions that the group is waiting for.
pub(super) struct Revocation {
    pub(super) partitions: Vec<Partition>,
    /// The deadline for giving the partitions up.
    pub(super) by: Instant,
    /// Whether a drain began after the revocation. An earlier commit carries the old generation.
    pub(super) has_own_drain: bool,
}

pub(crate) struct Worker<P: Produce> {
    pub(super) parts: WorkerParts<P>,
    pub(super) phase: Phase,
    pub(super) revoking: Option<Revocation>,
    /// After an error, nothing is tried again before this.
    pub(super) retry_at: Instant,
    /// Since when a bounded run has been waiting for the rest of its group.
    pub(super) finished_at: Option<Instant>,
    /// How long the next turn may wait for a delivery report.
    pub(super) wait: Duration,
    /// What ends the run, once the records before it are committed.
    pub(super) failure: Option<Error>,
    pub(super) ownership: Ownership,
    /// When the clock was last read.
    pub(super) clock_read_at: Moment,
}

impl<P: Produce> Worker<P> {
    pub(crate) fn new(parts: WorkerParts<P>) -> Self {
        let now = parts.clock.now().instant;
        Self {
            retry_at: now,
            ownership: Ownership::Confirmed,
            clock_read_at: parts.clock.now(),
            parts,
            phase: Phase::Starting { at: now },
            revoking: None,
            finished_at: None,
            wait: Duration::ZERO,
            failure: None,
        }
    }

    #[cfg(test)]
    pub(crate) fn phase(&self) -> Phase {
        self.phase
    }

    /// Reads the clock, and detects that the process was frozen. The monotonic clock may stop while
    /// the machine is suspended, so the wall clock is checked too.
    pub(super) fn read_clock(&mut self) -> Moment {
        let now = self.parts.clock.now();
        let before = std::mem::replace(&mut self.clock_read_at, now);
        let by_wall = Duration::from_millis((now.unix_ms - before.unix_ms).max(0) as u64);
        let gap = by_wall.max(now.instant - before.instant);
        if gap > self.parts.safe_session {
            self.ownership = Ownership::InDoubt;
            let why = format!("the process stood still for {} s", gap.as_secs());
            self.parts.output.withdraw(KafkaError::transient(why));
        }
        now
    }

    pub(super) fn tracker(&mut self) -> Option<&mut Tracker> {
        self.parts.dispatcher.tracker.as_mut()
    }

    pub(super) fn note_success(&mut self) {
        self.parts.backoff.reset();
        self.parts.status.clear_error();
    }

    /// Stops the pipeline. The loop goes on until what came before the failure is committed.
    pub(super) fn fail(&mut self, error: Error, now: Instant) {
        self.failure.get_or_insert(error);
        self.parts.stop.request(now);
    }

    /// Whether a stop has to wait for the rereads after a rewind. Without them the next run would
    /// write duplicates.
    pub(super) fn must_finish_rereads(&self) -> bool {
        self.parts.stop.is_requested() && self.failure.is_none() && self.parts.input.would_repeat()
    }

    pub(super) fn may_exit(&self) -> bool {
        self.parts.stop.is_requested()
            && self.parts.input.ledger.is_committed()
            && !self.must_finish_rereads()
    }
}
