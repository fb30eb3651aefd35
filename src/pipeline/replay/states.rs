//! Reads and changes the state of tracked keys from outside the pipeline, which must be paused.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use lakekey_core::enrich::OutputRecord;

use crate::error::Error;
use crate::kafka::{
    Admin, Appender, Commits, Delivery, KafkaError, Partition, Producer, REQUEST_TIMEOUT,
};
use crate::pipeline::checkpoint::Checkpoint;
use crate::pipeline::stop::Stop;
use crate::pipeline::tracked_inputs::TrackedInputs;
use crate::state::{Restore, RestoreStatus, Restored, Restorer, Scope, Ticket};

/// The longest outage that a restore waits out.
const OUTAGE_LIMIT: Duration = Duration::from_secs(30);

pub(crate) type States = BTreeMap<Partition, Restored>;
/// Encoded states, by input partition and record key.
pub(crate) type StateChanges = BTreeMap<Partition, HashMap<String, Vec<u8>>>;

pub(crate) struct StateAccess<'a> {
    pub inputs: &'a TrackedInputs,
    pub restorer: &'a Restorer,
    pub pipeline_commits: Commits,
    pub output: &'a Admin,
    pub stop: &'a Stop,
}

impl StateAccess<'_> {
    fn scope(&self, partition: &Partition) -> Scope {
        Scope {
            generation: self.inputs.inputs[&*partition.topic].generations.current,
            input: partition.clone(),
        }
    }

    /// Restores the partitions, and leaves out those whose state lacks delivered records.
    pub(crate) fn restore(&self, partitions: &BTreeSet<Partition>) -> Result<States, KafkaError> {
        let start = |partition: &Partition| {
            let ticket = Ticket::default();
            let scope = self.scope(partition);
            self.restorer.start(scope, Arc::downgrade(&ticket));
            ticket
        };
        let tickets = Vec::from_iter(partitions.iter().map(start));
        let mut states = States::new();
        for (partition, ticket) in partitions.iter().zip(tickets) {
            let restored = self.await_restore(&ticket)?;
            let commit = self.pipeline_commits.get(partition);
            let note = commit
                .map(Checkpoint::read)
                .transpose()?
                .and_then(|c| c.state);
            let note = self.inputs.inputs[&*partition.topic].own(note);
            let is_whole = restored
                .marker
                .as_ref()
                .zip(note)
                .is_some_and(|(marker, note)| {
                    marker.is_caught_up && !note.has_lapsed && marker.sequence >= note.sequence
                });
            if is_whole {
                states.insert(partition.clone(), restored);
            }
        }
        Ok(states)
    }

    fn await_restore(&self, ticket: &Ticket) -> Result<Restored, Error> {
        let mut stalled_since = None;
        loop {
            match std::mem::take(&mut *ticket.lock()) {
                RestoreStatus::Done(restored) => return Ok(restored),
                RestoreStatus::Failed(error) => return Err(error),
                RestoreStatus::Stalled(outage)
                    if stalled_since.get_or_insert_with(Instant::now).elapsed() > OUTAGE_LIMIT =>
                {
                    return Err(Error::Failed(format!("gave up: {}", outage.message)));
                }
                RestoreStatus::Running | RestoreStatus::Stalled(_) => {}
            }
            if !self.stop.sleep(Duration::from_millis(20)) {
                return Err(Error::Failed("stopped before anything was sent".into()));
            }
        }
    }

    pub(crate) fn store(&self, states: &States, changes: &StateChanges) -> Result<(), KafkaError> {
        if changes.values().all(HashMap::is_empty) {
            return Ok(());
        }
        let delivery = Delivery {
            max_batch_bytes: 100_000,
            ..Delivery::default()
        };
        let producer = Producer::new(self.output.settings(), delivery)?;
        let mut appender = Appender::new(producer, &self.inputs.state_topic, REQUEST_TIMEOUT);
        for (partition, restored) in states {
            let scope = self.scope(partition).name();
            for (key, state) in changes.get(partition).into_iter().flatten() {
                appender.send(&OutputRecord {
                    partition: restored.state_partition,
                    key: Some(format!("{scope}/{key}").as_bytes()),
                    value: Some(state),
                    ..OutputRecord::default()
                })?;
            }
        }
        appender.flush(None)
    }
}
