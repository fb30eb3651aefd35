//! Finds the state topic, or creates it.

use std::time::Duration;

use crate::error::Error;
use crate::kafka::{Admin, Creation, KafkaError, NewTopic, Partition, REQUEST_TIMEOUT, TopicId};

/// Only closed segments are compacted, and a restore has to read all of the open one.
const SEGMENT_BYTES: &str = "67108864";
const CONFIG_WAIT: Duration = Duration::from_secs(2);

/// A state topic that exists, and keeps every key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct StateTopic {
    pub name: String,
    /// Brokers before Kafka 2.8 give none.
    pub id: Option<TopicId>,
    pub partitions: u32,
}

impl StateTopic {
    /// `None` if the topic does not exist. Fails if its retention would delete states.
    pub(crate) fn find(admin: &Admin, name: &str) -> Result<Option<Self>, KafkaError> {
        let count = admin.partitions(name, REQUEST_TIMEOUT);
        let Some(partitions) = count.map_err(|error| Self::explain(name, error))? else {
            return Ok(None);
        };
        let configs = admin
            .topic_configs(&[name], CONFIG_WAIT)
            .unwrap_or_default();
        if configs.get(name).is_some_and(|config| config.expires) {
            return Err(Error::Failed(format!(
                "the broker would delete the state of keys from {name}; set its \
                 cleanup.policy=compact"
            ))
            .into());
        }
        Ok(Some(Self {
            name: name.into(),
            id: (0..3).find_map(|_| admin.topic_id(name, CONFIG_WAIT)),
            partitions,
        }))
    }

    pub(crate) fn request(name: &str, partitions: u32) -> NewTopic<'_> {
        NewTopic::compacted(name, partitions).with("segment.bytes", SEGMENT_BYTES)
    }

    pub(super) fn find_or_create(
        admin: &Admin,
        name: &str,
        partitions: u32,
    ) -> Result<Self, KafkaError> {
        if let Some(topic) = Self::find(admin, name)? {
            return Ok(topic);
        }
        let topic = Self::request(name, partitions);
        let creation = match admin.create_one(&topic, REQUEST_TIMEOUT) {
            // Some managed clusters let no client choose the size of segments.
            Creation::Refused(_) => {
                admin.create_one(&NewTopic::compacted(name, partitions), REQUEST_TIMEOUT)
            }
            creation => creation,
        };
        match creation {
            Creation::Refused(why) => return Err(Self::denied(name, &why).into()),
            Creation::Failed(error) => return Err(error),
            Creation::Exists => tracing::info!("created the state topic {name}"),
        }
        let not_listed = || KafkaError::transient("the state topic is not listed yet");
        Self::find(admin, name)?.ok_or_else(not_listed)
    }

    /// The partition that holds the state of an input partition.
    pub(super) fn partition_for(&self, input: &Partition) -> Partition {
        let number = input.number.unsigned_abs() % self.partitions;
        Partition::new(&self.name, number as i32)
    }

    /// Adds the way on to a denial.
    pub(super) fn explain(name: &str, error: KafkaError) -> KafkaError {
        match error {
            KafkaError::Denied(why) => KafkaError::Denied(Self::denied(name, &why).to_string()),
            other => other,
        }
    }

    fn denied(name: &str, why: &str) -> Error {
        Error::Failed(format!(
            "{why}. Tracking needs the topic {name}, with cleanup.policy=compact, as many \
             partitions as the input, and the rights to read and write it. To run without it, and \
             leave moved rows twice in the table, set [tracking] enabled = false"
        ))
    }
}
