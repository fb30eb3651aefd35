//! What a worker asks of a delivery guarantee.

use std::time::{Duration, Instant};

use crate::kafka::{KafkaError, Produce};
use crate::pipeline::worker::input::Input;
use crate::pipeline::worker::ledger::Rewind;
use crate::pipeline::worker::output::{FirstWrite, Output};

/// The result of a step that can take many turns.
#[derive(Debug)]
pub(crate) enum Attempt {
    Done,
    /// Make the same call again. The error, if any, is why it is slow.
    Pending(Option<KafkaError>),
    Failed(KafkaError),
}

/// What a running worker learns from its committer.
pub(crate) enum CommitPoll {
    Nothing,
    /// It is time to stop reading and to call [`Committer::commit`].
    DrainDue,
    /// A commit in the background has ended.
    Outcome(Result<(), KafkaError>),
}

/// No call blocks for more than a moment, so the worker's loop keeps turning.
pub(crate) trait Committer<P: Produce> {
    fn first_write(&self) -> FirstWrite;

    fn rewind_to(&self) -> Rewind;

    /// How long a drain and its commit may take together.
    fn time_limit(&self) -> Duration;

    /// Makes a new producer usable, and ends any transaction that the old one left open.
    fn prepare(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt;

    /// Called on every turn of a running worker.
    fn poll(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> CommitPoll;

    /// Commits what is finished, once the delivery reports are in or their time is up. If a new
    /// producer is needed, it tells `output`.
    fn commit(
        &mut self,
        input: &mut Input<P::Consumer>,
        output: &mut Output<P>,
        now: Instant,
    ) -> Attempt;

    /// Publishes the counts that are final.
    fn publish(&self, output: &mut Output<P>);

    /// The last steps, whatever ended the loop.
    fn close(&mut self, input: &Input<P::Consumer>, output: &mut Output<P>);
}
