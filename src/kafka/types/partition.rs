//! Partitions, their offsets, and topic ids.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

/// One partition of one topic.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Partition {
    pub topic: Arc<str>,
    pub number: i32,
}

impl Partition {
    pub(crate) fn new(topic: &str, number: i32) -> Self {
        Self {
            topic: topic.into(),
            number,
        }
    }

    pub(crate) fn all(topic: &str, count: u32) -> impl Iterator<Item = Self> {
        (0..count as i32).map(move |number| Self::new(topic, number))
    }
}

impl fmt::Display for Partition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "topic {} partition {}", self.topic, self.number)
    }
}

/// Tells a topic from an earlier one of its name. Written as `kafka-topics.sh` shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TopicId(String);

impl From<u128> for TopicId {
    fn from(uuid: u128) -> Self {
        Self(BASE64_URL_SAFE_NO_PAD.encode(uuid.to_be_bytes()))
    }
}

/// An offset for each of some partitions.
pub(crate) type Offsets = BTreeMap<Partition, i64>;

/// What a group stores for a partition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub offset: i64,
    pub metadata: String,
}

pub(crate) type Commits = BTreeMap<Partition, Commit>;
