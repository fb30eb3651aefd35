//! What the workers of a pipeline share about tracking, and the stops that enforce what it assumes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use lakekey_core::route::murmur2;

use crate::contract::state::Generations;
use crate::error::Error;
use crate::halt::{Halt, HaltCause};
use crate::kafka::{KafkaError, Partition};
use crate::pipeline::checkpoint::StateNote;
use crate::state::Marker;

/// The default partitioners of Java's client and of librdkafka.
const PARTITIONERS: [fn(&[u8]) -> u32; 2] = [murmur2, crc32fast::hash];

/// Asks the brokers how many partitions a topic has now.
pub(crate) type CountPartitions = Box<dyn Fn(&str) -> Result<u32, KafkaError> + Send + Sync>;

pub(crate) struct TrackedInputs {
    pub state_topic: String,
    /// By input topic.
    pub inputs: BTreeMap<String, TrackedInput>,
    pub forget_deleted_after: Duration,
    pub count_partitions: CountPartitions,
    /// In a replay, the input partitions whose state is whole, and whether to send every letter.
    pub replay: Option<(BTreeSet<Partition>, bool)>,
    /// A bit for each of [`PARTITIONERS`] that some record has contradicted.
    pub refuted: AtomicU8,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct TrackedInput {
    pub generations: Generations,
    /// The CRC-32 of the state topic's name.
    pub state_topic: u32,
    /// The partition count that the current generation's state was made under.
    pub partitions: u32,
}

impl TrackedInput {
    /// The note, unless it is about another state topic or an earlier generation.
    pub(crate) fn own(self, note: Option<StateNote>) -> Option<StateNote> {
        note.filter(|note| {
            note.topic == self.state_topic && note.generation == self.generations.current
        })
    }

    /// The note that relies on this marker.
    pub(crate) fn note(self, marker: &Marker) -> StateNote {
        StateNote {
            topic: self.state_topic,
            generation: self.generations.current,
            sequence: marker.sequence,
            partitions: marker.partitions,
            has_lapsed: false,
        }
    }
}

impl TrackedInputs {
    /// Fails for good if the topic's partition count is not that of its state.
    pub(crate) fn check_partitions(
        &self,
        partition: &Partition,
        offset: i64,
    ) -> Result<(), KafkaError> {
        let present = (self.count_partitions)(&partition.topic)?;
        let known = self.inputs[&*partition.topic].partitions;
        Ok(require_count(partition, offset, known, present)?)
    }

    /// Whether every Kafka key so far is where one partitioner puts it. No key is in two partitions
    /// then.
    #[inline]
    pub(crate) fn is_by_key(&self, kafka_key: &[u8], partition: i32, count: u32) -> bool {
        let mut refuted = self.refuted.load(Ordering::Relaxed);
        for (index, hash) in PARTITIONERS.iter().enumerate() {
            if refuted & 1 << index == 0 && hash(kafka_key) % count != partition.unsigned_abs() {
                refuted = self.refuted.fetch_or(1 << index, Ordering::Relaxed) | 1 << index;
            }
        }
        refuted.count_ones() < PARTITIONERS.len() as u32
    }
}

pub(crate) fn require_count(
    partition: &Partition,
    offset: i64,
    known: u32,
    present: u32,
) -> Result<(), Error> {
    if present == known {
        return Ok(());
    }
    let why = format!(
        "the topic has {present} partitions, and the state of its keys was made when it had {known}"
    );
    Err(stop(partition, offset, why, HaltCause::Repartitioned))
}

pub(crate) fn stop(partition: &Partition, offset: i64, why: String, cause: HaltCause) -> Error {
    Error::Halted(Box::new(Halt {
        topic: partition.topic.to_string(),
        partition: partition.number,
        offset,
        why,
        cause,
    }))
}
