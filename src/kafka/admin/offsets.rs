//! Looks up where partitions start and end, and their offsets at a time.

use std::time::Duration;

use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;

use super::connection::Admin;
use crate::kafka::partition_list::{offsets_of, to_list};
use crate::kafka::types::{KafkaError, Offsets, Partition};

impl Admin {
    /// The offset of each partition's oldest record.
    pub(crate) fn starts(
        &self,
        partitions: &[Partition],
        wait: Duration,
    ) -> Result<Offsets, KafkaError> {
        self.offsets(partitions, Offset::Beginning, wait)
    }

    /// The offset at which a `read_committed` reader of each partition has caught up.
    pub(crate) fn ends(
        &self,
        partitions: &[Partition],
        wait: Duration,
    ) -> Result<Offsets, KafkaError> {
        self.offsets(partitions, Offset::End, wait)
    }

    /// The end of each partition's log, with the records of open transactions.
    pub(crate) fn high_watermarks(
        &self,
        partitions: &[Partition],
        wait: Duration,
    ) -> Result<Offsets, KafkaError> {
        if let Some(twin) = self.uncommitted.get() {
            twin.serve_events();
            return twin.ends(partitions, wait);
        }
        let mut config = self.settings().connection(self.side());
        config.set("isolation.level", "read_uncommitted");
        let twin = Self::with_config(self.settings(), self.side(), &config, &self.runtime)?;
        self.uncommitted
            .get_or_init(|| twin.into())
            .ends(partitions, wait)
    }

    /// The first offset with a timestamp of at least `ms`, in those partitions that have one.
    pub(crate) fn offsets_at(
        &self,
        partitions: &[Partition],
        ms: i64,
        wait: Duration,
    ) -> Result<Offsets, KafkaError> {
        let list = to_list(partitions.iter().map(|p| (p, Offset::Offset(ms.max(0)))));
        self.client
            .offsets_for_times(list, wait)
            .and_then(offsets_of)
            .map_err(|error| self.explain("look up a time in the partitions", &error))
    }

    fn offsets(
        &self,
        partitions: &[Partition],
        which: Offset,
        wait: Duration,
    ) -> Result<Offsets, KafkaError> {
        if partitions.is_empty() {
            return Ok(Offsets::new());
        }
        let list = to_list(partitions.iter().map(|partition| (partition, which)));
        let offsets = self
            .client
            .offsets_for_times(list, wait)
            .and_then(offsets_of)
            .map_err(|error| self.explain("read the partitions' offsets", &error))?;
        match partitions
            .iter()
            .find(|partition| !offsets.contains_key(partition))
        {
            Some(partition) => Err(KafkaError::transient(format!("{partition} has no leader"))),
            None => Ok(offsets),
        }
    }
}
