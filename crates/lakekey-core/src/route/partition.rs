//! Chooses a record's output partition.

use super::murmur2;
use crate::table::Keys;

/// How the output partition is chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Routing {
    PartitionPath,
    Bucket,
    RecordKey,
    InputPartition,
}

impl Routing {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn needs_path(self) -> bool {
        matches!(self, Self::PartitionPath | Self::Bucket)
    }
}

/// The parts of a record that can decide its partition.
#[derive(Debug, Clone, Copy, Default)]
pub struct Address<'a> {
    pub record_key: &'a [u8],
    pub partition_path: &'a str,
    pub bucket: Option<u32>,
    pub input_partition: i32,
}

impl<'a> Address<'a> {
    pub fn of(keys: &'a Keys, input_partition: i32) -> Self {
        Self {
            record_key: keys.record_key.as_bytes(),
            partition_path: &keys.partition_path,
            bucket: keys.bucket,
            input_partition,
        }
    }
}

/// A routing with its parameters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Router {
    pub routing: Routing,
    /// Kafka partitions per path, under [`Routing::PartitionPath`]. At least 1.
    pub spread: u32,
}

impl Router {
    /// The output partition among `count`, which is at least 1.
    pub fn partition(&self, address: Address<'_>, count: u32) -> u32 {
        // A path's buckets take consecutive partitions, starting at the path's own. Hashing the
        // path and the bucket together would let them collide.
        let step = match self.routing {
            Routing::RecordKey => return murmur2::hash(address.record_key) % count,
            Routing::InputPartition => return address.input_partition.unsigned_abs() % count,
            Routing::Bucket => address.bucket.unwrap_or(0),
            Routing::PartitionPath if self.spread == 1 => 0,
            Routing::PartitionPath => murmur2::hash(address.record_key) % self.spread,
        };
        // Both terms are below 2^31, so the sum cannot overflow.
        (murmur2::hash(address.partition_path.as_bytes()) + step) % count
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    fn partitions(routing: Routing, spread: u32) -> BTreeSet<u32> {
        let partition = |n: u32| {
            let key = n.to_string();
            let address = Address {
                record_key: key.as_bytes(),
                partition_path: "2026/03/01",
                bucket: Some(n % 12),
                input_partition: 14,
            };
            Router { routing, spread }.partition(address, 12)
        };
        (0..1000).map(partition).collect()
    }

    #[test]
    fn a_path_takes_as_many_consecutive_partitions_as_its_spread() {
        assert_eq!(partitions(Routing::PartitionPath, 1), [10].into());
        assert_eq!(partitions(Routing::PartitionPath, 4), [10, 11, 0, 1].into());
    }

    #[test]
    fn as_many_buckets_as_partitions_leave_none_idle() {
        assert_eq!(partitions(Routing::Bucket, 1).len(), 12);
    }

    #[test]
    fn the_input_partition_wraps_around() {
        assert_eq!(partitions(Routing::InputPartition, 1), [2].into());
    }

    #[test]
    fn a_key_keeps_its_partition_when_its_path_changes() {
        let router = Router {
            routing: Routing::RecordKey,
            spread: 1,
        };
        for partition_path in ["US", "CA", ""] {
            let address = Address {
                record_key: b"TT0124",
                partition_path,
                ..Address::default()
            };
            assert_eq!(router.partition(address, 15), 10);
        }
    }
}
