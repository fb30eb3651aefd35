//! Questions about topics, and the creation of new ones.

use std::collections::BTreeMap;
use std::convert::identity;
use std::fmt::Display;
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::admin::{
    self, AdminClient, AdminOptions, ConfigResource, OwnedResourceSpecifier, ResourceSpecifier,
    TopicReplication,
};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};
use tokio::runtime::Handle;

use super::context::Context;
use super::error::KafkaError;
use super::ffi::{self, Client};
use super::partition::{Offsets, Partition, TopicId, offsets_of, to_list};
use super::properties::{Settings, Side};
use crate::error::Error;

/// The settings of a topic that bear on us.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TopicConfig {
    pub max_message_bytes: usize,
    pub is_compacted: bool,
    /// Whether old records are deleted by age or size.
    pub expires: bool,
}

/// A topic to create, with the cluster's default replication.
pub(crate) struct NewTopic<'a> {
    pub name: &'a str,
    /// `None` is the cluster's default.
    pub partitions: Option<u32>,
    pub is_compacted: bool,
}

/// A connection to one side's brokers. It joins no group. Each call blocks, up to its `wait`.
pub(crate) struct Cluster {
    client: Client<BaseConsumer<Context>>,
    settings: Settings,
    side: Side,
    runtime: Handle,
}

impl Cluster {
    pub(crate) fn connect(
        settings: &Settings,
        side: Side,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let config = settings.connection(side);
        let client = Context::connect(settings, side, &config, identity).map_err(Error::Usage)?;
        Ok(Self {
            client,
            settings: settings.clone(),
            side,
            runtime: runtime.clone(),
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn side(&self) -> Side {
        self.side
    }

    fn explain(&self, what: impl Display, error: &ClientError) -> KafkaError {
        // The cause is among the events that have queued up.
        while self.client.poll(Duration::from_millis(10)).is_some() {}
        self.client.context().explain(what, error)
    }

    fn metadata(
        &self,
        topic: Option<&str>,
        wait: Duration,
    ) -> Result<rdkafka::metadata::Metadata, KafkaError> {
        while self.client.poll(Duration::ZERO).is_some() {}
        self.client.fetch_metadata(topic, wait).map_err(|error| {
            self.explain(
                format_args!("reach Kafka at {}", self.settings.brokers(self.side)),
                &error,
            )
        })
    }

    /// The partition count, or `None` if the topic does not exist.
    pub(crate) fn partitions(
        &self,
        topic: &str,
        wait: Duration,
    ) -> Result<Option<u32>, KafkaError> {
        let metadata = self.metadata(Some(topic), wait)?;
        let found = metadata.topics().first();
        let code = found.map_or(Some(Code::Partial), |topic| topic.error().map(Code::from));
        match (code, found.map_or(0, |topic| topic.partitions().len())) {
            (None, count @ 1..) => Ok(Some(count as u32)),
            (Some(Code::UnknownTopicOrPartition | Code::UnknownTopic), _) => Ok(None),
            (code, _) => {
                let error = ClientError::MetadataFetch(code.unwrap_or(Code::LeaderNotAvailable));
                Err(self.explain(format_args!("look up the topic {topic}"), &error))
            }
        }
    }

    /// What tells the topic from an earlier one of its name, if the brokers say.
    pub(crate) fn topic_id(&self, topic: &str, wait: Duration) -> Option<TopicId> {
        // Left to itself librdkafka waits for the controller, which not every cluster names.
        let metadata = self.metadata(Some(topic), wait).ok()?;
        let leaders = metadata
            .topics()
            .first()?
            .partitions()
            .iter()
            .map(|p| p.leader());
        let leader = fastrand::choice(leaders.filter(|id| *id >= 0).collect::<Vec<_>>())?;
        ffi::topic_id(self.client.client(), leader, topic, wait).map(TopicId::from)
    }

    /// Whether anyone is in the group. If the brokers do not say, someone may be.
    pub(crate) fn has_members(&self, group: &str) -> bool {
        ffi::is_group_empty(self.client.client(), group, super::REQUEST_TIMEOUT) != Some(true)
    }

    /// Every topic that we may see, with its partition count.
    pub(crate) fn topics(&self, wait: Duration) -> Result<BTreeMap<String, u32>, KafkaError> {
        let metadata = self.metadata(None, wait)?;
        let topics = metadata.topics().iter();
        Ok(topics
            .map(|topic| (topic.name().into(), topic.partitions().len() as u32))
            .collect())
    }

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
        let offsets = (self
            .client
            .offsets_for_times(list, wait)
            .and_then(offsets_of))
        .map_err(|error| self.explain("read the partitions' offsets", &error))?;
        match partitions
            .iter()
            .find(|partition| !offsets.contains_key(partition))
        {
            Some(partition) => Err(KafkaError::transient(format!("{partition} has no leader"))),
            None => Ok(offsets),
        }
    }

    /// The settings of those `topics` that we may describe.
    pub(crate) fn topic_configs(
        &self,
        topics: &[&str],
        wait: Duration,
    ) -> Result<BTreeMap<String, TopicConfig>, KafkaError> {
        let failed = |error| self.explain("read the topics' settings", &error);
        let (admin, options) = self.admin(wait)?;
        let resources: Vec<_> = topics
            .iter()
            .map(|topic| ResourceSpecifier::Topic(topic))
            .collect();
        let answers = self
            .runtime
            .block_on(admin.describe_configs(&resources, &options))
            .map_err(failed)?;
        let read = |answer: ConfigResource| {
            let value = |name| answer.get(name)?.value.as_deref();
            let policy = value("cleanup.policy")?;
            let config = TopicConfig {
                max_message_bytes: value("max.message.bytes")?.parse().ok()?,
                is_compacted: policy.contains("compact"),
                expires: policy.contains("delete")
                    && (value("retention.ms")? != "-1" || value("retention.bytes")? != "-1"),
            };
            match answer.specifier {
                OwnedResourceSpecifier::Topic(topic) => Some((topic, config)),
                _ => None,
            }
        };
        Ok(answers.into_iter().flatten().filter_map(read).collect())
    }

    /// Creates a topic unless it exists. The inner error is the cluster's refusal, which asking
    /// again will not change.
    pub(crate) fn create(
        &self,
        topic: &NewTopic<'_>,
        wait: Duration,
    ) -> Result<Result<(), String>, KafkaError> {
        let what = format!("create the topic {}", topic.name);
        let (admin, options) = self.admin(wait)?;
        let partitions = topic.partitions.map_or(-1, |count| count as i32);
        let mut request = admin::NewTopic::new(topic.name, partitions, TopicReplication::Fixed(-1));
        if topic.is_compacted {
            request = request.set("cleanup.policy", "compact");
        }
        let answers = self
            .runtime
            .block_on(admin.create_topics([&request], &options));
        let code = match answers.map(|mut answers| answers.pop()) {
            Ok(Some(Err((_, code)))) | Err(ClientError::AdminOp(code)) => code,
            Ok(_) => return Ok(Ok(())),
            Err(error) => return Err(self.explain(what, &error)),
        };
        let error = self.explain(what, &ClientError::AdminOp(code));
        match code {
            Code::TopicAlreadyExists => Ok(Ok(())),
            Code::TopicAuthorizationFailed
            | Code::ClusterAuthorizationFailed
            | Code::PolicyViolation
            | Code::InvalidTopic
            | Code::InvalidPartitions
            | Code::InvalidConfig
            | Code::UnsupportedFeature => Ok(Err(error.to_string())),
            _ => Err(error),
        }
    }

    fn admin(
        &self,
        wait: Duration,
    ) -> Result<(Client<AdminClient<Context>>, AdminOptions), KafkaError> {
        let config = self.settings.connection(self.side);
        let admin = Context::connect(&self.settings, self.side, &config, identity)
            .map_err(KafkaError::Transient)?;
        Ok((
            admin,
            AdminOptions::new()
                .request_timeout(Some(wait))
                .operation_timeout(Some(wait / 2)),
        ))
    }
}
