//! What a pipeline requires of its topics. `run` and `check` apply the same checks.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::error::Error;
use crate::kafka::{Admin, KafkaError, TopicConfig};

/// A broker's default `max.message.bytes` is a little above this.
const DEFAULT_BATCH_BYTES: usize = 1_000_000;

/// What a pipeline uses a topic for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum TopicRole {
    Input,
    Output,
    DeadLetter,
}

impl TopicRole {
    fn suggested_partitions(self) -> u32 {
        match self {
            Self::Input | Self::Output => 12,
            Self::DeadLetter => 1,
        }
    }
}

/// Why a topic cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TopicError {
    #[error(
        "the {role} topic {topic} does not exist; create it, for example with: kafka-topics.sh \
         --bootstrap-server {brokers} --create --topic {topic} --partitions {partitions}",
        partitions = .role.suggested_partitions()
    )]
    Missing {
        role: TopicRole,
        topic: String,
        brokers: String,
    },
    /// The topic existed when the run started.
    #[error("the {role} topic {topic} no longer exists")]
    Deleted { role: TopicRole, topic: String },
    #[error(
        "{topic} is compacted, so the broker would discard all but one record of each Kafka key; \
         set its cleanup.policy=delete"
    )]
    Compacted { topic: String },
    /// An output topic was deleted and created again with fewer partitions.
    #[error(
        "the output topic {topic} has {present} partitions, and routing is pinned to {pinned}; add \
         the missing ones, or run `lakekey contract replace` and restart"
    )]
    TooFewPartitions {
        topic: String,
        present: u32,
        pinned: u32,
    },
    /// The brokers did not answer.
    #[error(transparent)]
    Kafka(#[from] KafkaError),
}

impl TopicError {
    pub(crate) fn missing(admin: &Admin, role: TopicRole, topic: &str) -> Self {
        Self::Missing {
            role,
            topic: topic.into(),
            brokers: admin.settings().brokers(admin.side()).to_string(),
        }
    }

    pub(crate) fn deleted(role: TopicRole, topic: &str) -> Self {
        let topic = topic.into();
        Self::Deleted { role, topic }
    }
}

/// A run waits for an operator to restore a topic that it has used, and fails on an unfit one.
impl From<TopicError> for KafkaError {
    fn from(error: TopicError) -> Self {
        match error {
            TopicError::Missing { .. } | TopicError::Compacted { .. } => {
                Self::Fatal(Error::Failed(error.to_string()))
            }
            TopicError::Deleted { .. } | TopicError::TooFewPartitions { .. } => {
                Self::transient(error.to_string())
            }
            TopicError::Kafka(error) => error,
        }
    }
}

impl From<TopicError> for Error {
    fn from(error: TopicError) -> Self {
        KafkaError::from(error).into()
    }
}

/// The partition count of a topic that has to exist before a run.
pub(crate) fn require_topic(
    admin: &Admin,
    role: TopicRole,
    topic: &str,
    wait: Duration,
) -> Result<u32, TopicError> {
    let count = admin.partitions(topic, wait)?;
    count.ok_or_else(|| TopicError::missing(admin, role, topic))
}

/// The partition count of a topic that the run has already used.
pub(crate) fn recheck_topic(
    admin: &Admin,
    role: TopicRole,
    topic: &str,
    wait: Duration,
) -> Result<u32, TopicError> {
    let count = admin.partitions(topic, wait)?;
    count.ok_or_else(|| TopicError::deleted(role, topic))
}

/// Fails if an output topic lacks some of the partitions that routing is pinned to.
pub(crate) fn require_partitions(topic: &str, present: u32, pinned: u32) -> Result<(), TopicError> {
    if present < pinned {
        return Err(TopicError::TooFewPartitions {
            topic: topic.into(),
            present,
            pinned,
        });
    }
    Ok(())
}

/// The settings of those topics that the brokers describe. A pipeline needs no right to read them,
/// so a failure only leaves them out.
pub(crate) fn visible_configs(
    admin: &Admin,
    topics: &[&str],
    wait: Duration,
) -> BTreeMap<String, TopicConfig> {
    if topics.is_empty() {
        return BTreeMap::new();
    }
    admin.topic_configs(topics, wait).unwrap_or_default()
}

/// Compaction keeps one record of each Kafka key, and would discard changes that were delivered.
pub(crate) fn refuse_compacted<'a>(
    configs: impl IntoIterator<Item = (&'a String, &'a TopicConfig)>,
) -> Result<(), TopicError> {
    match configs.into_iter().find(|(_, config)| config.is_compacted) {
        Some((topic, _)) => Err(TopicError::Compacted {
            topic: topic.clone(),
        }),
        None => Ok(()),
    }
}

/// The largest batch that all these topics accept. The producer learns a hidden limit from the
/// first batch that is refused.
pub(crate) fn max_batch_bytes<'a>(configs: impl IntoIterator<Item = &'a TopicConfig>) -> usize {
    let mut bytes = DEFAULT_BATCH_BYTES;
    for config in configs {
        // The client only estimates a batch's size, so leave it a margin.
        let limit = config.limit.max_message_bytes;
        bytes = bytes.min(limit - limit / 20);
    }
    bytes.max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_topic_is_fatal_and_says_what_to_create() {
        let error = TopicError::Missing {
            role: TopicRole::DeadLetter,
            topic: "dlq".into(),
            brokers: "kafka:9092".into(),
        };
        let message = "the dead-letter topic dlq does not exist; create it, for example with: \
                       kafka-topics.sh --bootstrap-server kafka:9092 --create --topic dlq \
                       --partitions 1";
        let expected = KafkaError::Fatal(Error::Failed(message.into()));
        assert_eq!(KafkaError::from(error), expected);
    }

    #[test]
    fn a_run_waits_for_a_topic_that_was_deleted_or_has_shrunk() {
        let deleted = TopicError::deleted(TopicRole::Output, "out");
        let shrunk = require_partitions("out", 2, 3).unwrap_err();
        for error in [deleted, shrunk] {
            assert!(matches!(error.into(), KafkaError::Transient(_)));
        }
        assert_eq!(require_partitions("out", 3, 3), Ok(()));
    }
}
