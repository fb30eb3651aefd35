//! The partitions whose state a worker holds or waits for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::activation::{Activation, Reading};
use super::keys::PartitionKeys;
use super::saving::Saver;
use crate::error::Error;
use crate::kafka::{KafkaError, Partition, Produce};
use crate::pipeline::tracked_inputs::{TrackedInput, TrackedInputs};
use crate::pipeline::worker::ledger::{Ledger, Position, Slot};
use crate::pipeline::worker::output::Output;
use crate::state::{Restore, RestoreStatus, Restored, Scope, StoreError, Ticket};
use crate::telemetry::health::Outage;
use crate::telemetry::metrics::RecordMetrics;
use crate::time::Moment;

/// With this much in its journals, a worker commits before it reads on.
const MAX_JOURNAL_BYTES: usize = 48 << 20;
/// The time between two steps of a sweep.
const SWEEP_PERIOD: Duration = Duration::from_millis(100);

pub(crate) struct Tracker {
    pub(super) inputs: Arc<TrackedInputs>,
    restorer: Box<dyn Restore>,
    /// Whether the state topic has a change for good only once it is committed.
    is_transactional: bool,
    pub(super) partitions: Vec<TrackedPartition>,
    /// The index of the partition of the latest record.
    pub(super) current: usize,
    /// The key and the state that the present record proposes.
    pub(super) proposal: Vec<u8>,
    swept_at: Option<Instant>,
}

pub(super) struct TrackedPartition {
    pub partition: Partition,
    pub input: TrackedInput,
    /// Where its records are read from. In a replay, that is a partition of the dead letters.
    pub slot: Slot,
    pub state: PartitionState,
}

pub(super) enum PartitionState {
    Restoring(Ticket),
    Ready(Box<PartitionKeys>),
}

/// Why a worker is saving.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Reading,
    Commit,
}

impl TrackedPartition {
    pub(super) fn keys(&self) -> Option<&PartitionKeys> {
        match &self.state {
            PartitionState::Restoring(_) => None,
            PartitionState::Ready(keys) => Some(keys),
        }
    }

    fn scope(&self) -> Scope {
        Scope {
            generation: self.input.generations.current,
            input: self.partition.clone(),
        }
    }
}

impl Tracker {
    pub(crate) fn new(
        inputs: Arc<TrackedInputs>,
        restorer: Box<dyn Restore>,
        is_transactional: bool,
    ) -> Self {
        Self {
            inputs,
            restorer,
            is_transactional,
            partitions: Vec::new(),
            current: 0,
            proposal: Vec::new(),
            swept_at: None,
        }
    }

    /// Starts the restore of a partition, and returns its index.
    #[cold]
    pub(super) fn restore(&mut self, partition: Partition, slot: Slot) -> usize {
        let ticket = Ticket::default();
        let weak = Arc::downgrade(&ticket);
        let tracked = TrackedPartition {
            input: self.inputs.inputs[&*partition.topic],
            partition,
            slot,
            state: PartitionState::Restoring(ticket),
        };
        self.restorer.start(tracked.scope(), weak);
        self.partitions.push(tracked);
        self.partitions.len() - 1
    }

    pub(crate) fn revoke(&mut self, slot: Slot) {
        self.partitions.retain(|tracked| tracked.slot != slot);
    }

    /// Drops the changes that a rewind has made void. The state topic then says what holds.
    pub(crate) fn rewind(&mut self) {
        self.partitions.retain(|tracked| tracked.keys().is_none());
    }

    /// Drops every partition, because a replay may change their state.
    pub(crate) fn clear(&mut self) {
        self.partitions.clear();
    }

    pub(crate) fn is_full(&self) -> bool {
        let keys = self.partitions.iter().filter_map(TrackedPartition::keys);
        keys.map(|keys| keys.journal.bytes).sum::<usize>() > MAX_JOURNAL_BYTES
    }

    /// Why a restore is held up, if one is.
    pub(crate) fn outage(&self) -> Option<Outage> {
        self.partitions
            .iter()
            .find_map(|tracked| match &tracked.state {
                PartitionState::Restoring(ticket) => match &*ticket.lock() {
                    RestoreStatus::Stalled(outage) => Some(outage.clone()),
                    _ => None,
                },
                PartitionState::Ready(_) => None,
            })
    }

    /// The work of a running worker's turn.
    pub(crate) fn step<P: Produce>(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        output: &mut Output<P>,
        now: Moment,
    ) -> Result<(), Error> {
        if let Err(error) = self.apply(ledger).and_then(|()| self.sweep(now)) {
            output.request_recovery(KafkaError::transient(error.0));
        }
        self.save(ledger, output, Occasion::Reading, now).map(drop)
    }

    /// Saves every finished change. Returns whether that is done.
    pub(crate) fn flush<P: Produce>(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        output: &mut Output<P>,
        now: Moment,
    ) -> Result<bool, Error> {
        self.save(ledger, output, Occasion::Commit, now)
    }

    /// Hands the local stores what the state topic has for good.
    fn apply(&mut self, ledger: &Ledger<RecordMetrics>) -> Result<(), StoreError> {
        if self.is_transactional && !ledger.is_committed() {
            return Ok(());
        }
        self.ready().try_for_each(PartitionKeys::apply)
    }

    fn ready(&mut self) -> impl Iterator<Item = &mut PartitionKeys> {
        let states = self.partitions.iter_mut().map(|tracked| &mut tracked.state);
        states.filter_map(|state| match state {
            PartitionState::Restoring(_) => None,
            PartitionState::Ready(keys) => Some(&mut **keys),
        })
    }

    fn sweep(&mut self, now: Moment) -> Result<(), StoreError> {
        let is_due = self
            .swept_at
            .is_none_or(|at| now.instant >= at + SWEEP_PERIOD);
        if !is_due || self.inputs.replay.is_some() {
            return Ok(());
        }
        self.swept_at = Some(now.instant);
        let lifetime = self.inputs.forget_deleted_after;
        for keys in self.ready() {
            if keys.sweep(lifetime, now)? {
                break;
            }
        }
        Ok(())
    }

    fn save<P: Produce>(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        output: &mut Output<P>,
        occasion: Occasion,
        now: Moment,
    ) -> Result<bool, Error> {
        let mut is_done = true;
        for tracked in &self.partitions {
            ledger.notes(tracked.slot).tracking.unsaved_from = None;
        }
        for tracked in &mut self.partitions {
            let PartitionState::Ready(keys) = &mut tracked.state else {
                continue;
            };
            let mut saver = Saver {
                ledger,
                output,
                topic: &self.inputs.state_topic,
                input: tracked.input,
                slot: tracked.slot,
                is_replay: self.inputs.replay.is_some(),
                is_urgent: occasion == Occasion::Commit,
                now,
            };
            // An error ends the worker, so the other partitions' offsets are not committed.
            is_done &= !saver.step(keys)?;
            let of_slot = &mut ledger.notes(tracked.slot).tracking.unsaved_from;
            *of_slot = of_slot.iter().copied().chain(keys.unsaved_from()).min();
        }
        Ok(is_done)
    }

    /// Lets the partitions go on whose restore has ended.
    pub(crate) fn take_restored(
        &mut self,
        ledger: &mut Ledger<RecordMetrics>,
        now: Instant,
    ) -> Result<(), Error> {
        let is_replay = self.inputs.replay.is_some();
        for tracked in &mut self.partitions {
            let PartitionState::Restoring(ticket) = &tracked.state else {
                continue;
            };
            let mut status = ticket.lock();
            let activation = match &*status {
                RestoreStatus::Running | RestoreStatus::Stalled(_) => None,
                RestoreStatus::Failed(error) => return Err(error.clone()),
                RestoreStatus::Done(restored) if is_replay => Some(Activation {
                    marker: restored.first_marker.clone(),
                    learn_from: None,
                }),
                RestoreStatus::Done(restored) => activate(tracked, restored, ledger)?,
            };
            let Some(Activation { marker, learn_from }) = activation else {
                continue;
            };
            let RestoreStatus::Done(restored) = std::mem::take(&mut *status) else {
                continue;
            };
            drop(status);
            let partition = restored.state_partition;
            let mut keys =
                PartitionKeys::new(restored.store, &tracked.scope(), partition, marker, now);
            keys.owes_marker = learn_from.is_some();
            ledger.notes(tracked.slot).tracking.is_tracked = true;
            tracked.state = PartitionState::Ready(keys.into());
        }
        let waiting = ledger
            .partitions()
            .filter_map(|(slot, state)| match state.position {
                Position::Restoring { offset } => Some((slot, offset)),
                _ => None,
            });
        for (slot, offset) in Vec::from_iter(waiting) {
            let mut own = self.partitions.iter().filter(|t| t.slot == slot);
            if own.all(|tracked| tracked.keys().is_some()) {
                ledger.set_position(slot, Position::Seek { offset });
            }
        }
        Ok(())
    }
}

/// Moves the ledger to where the restored state needs it. `None` if that has to wait.
fn activate(
    tracked: &TrackedPartition,
    restored: &Restored,
    ledger: &mut Ledger<RecordMetrics>,
) -> Result<Option<Activation>, Error> {
    let slot = tracked.slot;
    let state = ledger.state(slot);
    let Position::Restoring { offset: position } = state.position else {
        return Ok(None);
    };
    let reading = Reading {
        partition: &tracked.partition,
        input: tracked.input,
        position,
        note: state.notes.tracking.note,
    };
    let activation = reading.activate(restored)?;
    if let Some(from) = activation.learn_from {
        if from < position {
            if !ledger.is_committed_in(slot) {
                return Ok(None);
            }
            tracing::info!(
                "reading {} again from offset {from} to {position}, to learn where its rows are",
                tracked.partition
            );
            ledger.learn_from(slot, from);
        }
        ledger.forget_finished(slot);
    }
    ledger.notes(slot).checked_until = 0;
    Ok(Some(activation))
}
