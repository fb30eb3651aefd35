//! One version of a row, and where it was read.

use std::fmt;
use std::sync::Arc;

use crate::enrich::message::Message;
use crate::table::merge::Version;
use crate::table::{Keys, Origin};

/// An [`Origin`] that owns its topic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogPosition {
    pub topic: Arc<str>,
    pub partition: i32,
    pub offset: i64,
}

impl From<Origin<'_>> for LogPosition {
    fn from(origin: Origin<'_>) -> Self {
        Self {
            topic: origin.topic.into(),
            partition: origin.partition,
            offset: origin.offset,
        }
    }
}

impl fmt::Display for LogPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}@{}", self.topic, self.partition, self.offset)
    }
}

/// A record's position and the checksum of its value. The checksum tells it apart from a record at
/// the same offset of a topic that was deleted and recreated.
pub type Identity = (LogPosition, u32);

pub fn identity(message: &Message<'_>) -> Identity {
    (
        message.origin.into(),
        crc32fast::hash(message.value.unwrap_or_default()),
    )
}

#[derive(Debug, Clone)]
pub struct Event {
    pub identity: Identity,
    /// The Kafka timestamp in the input topic. It orders events from different partitions.
    pub timestamp_ms: Option<i64>,
    pub version: Version,
    /// The record key and the partition path. A tombstone may have neither.
    pub row: Option<(String, String)>,
    pub kafka_key: Option<Vec<u8>>,
    pub kind: EventKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Upsert,
    Delete,
    /// A tombstone applies to every row that has its Kafka key.
    Tombstone,
}

impl Event {
    pub fn new(message: &Message<'_>, keys: Option<&Keys>, is_delete: bool) -> Self {
        Self {
            identity: identity(message),
            timestamp_ms: message.timestamp_ms,
            version: Version::default(),
            row: keys.map(|keys| (keys.record_key.clone(), keys.partition_path.clone())),
            kafka_key: message.key.map(Vec::from),
            kind: match (message.value, is_delete) {
                (None, _) => EventKind::Tombstone,
                (_, true) => EventKind::Delete,
                (_, false) => EventKind::Upsert,
            },
        }
    }
}
