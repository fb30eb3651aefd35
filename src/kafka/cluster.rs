//! Questions about topics, and the creation of new ones.

use std::collections::BTreeMap;
use std::convert::identity;
use std::fmt::Display;
use std::sync::OnceLock;
use std::time::Duration;

use rdkafka::Offset;
use rdkafka::admin::{
    self, AdminClient, AdminOptions, ConfigResource, OwnedResourceSpecifier, ResourceSpecifier,
    TopicReplication,
};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};
use tokio::runtime::Handle;

use super::batch_size::SizeLimit;
use super::context::Context;
use super::error::KafkaError;
use super::ffi::{self, Client};
use super::partition::{Offsets, Partition, TopicId, offsets_of, to_list};
use super::properties::{Settings, Side};
use crate::error::Error;

/// The settings of a topic that bear on us.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TopicConfig {
    pub limit: SizeLimit,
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

impl NewTopic<'_> {
    fn request(&self) -> admin::NewTopic<'_> {
        let partitions = self.partitions.map_or(-1, |count| count as i32);
        let request = admin::NewTopic::new(self.name, partitions, TopicReplication::Fixed(-1));
        match self.is_compacted {
            true => request.set("cleanup.policy", "compact"),
            false => request,
        }
    }
}

/// What became of a [`NewTopic`].
pub(crate) enum Creation {
    Exists,
    /// Asking again will not change it.
    Refused(String),
    Failed(KafkaError),
}

/// A connection to one side's brokers. It joins no group. Each call blocks, up to its `wait`.
pub(crate) struct Cluster {
    client: Client<BaseConsumer<Context>>,
    /// Made when it is first needed.
    admin: OnceLock<Client<AdminClient<Context>>>,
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
            admin: OnceLock::new(),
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

    fn take_events(&self) {
        while self.client.poll(Duration::ZERO).is_some() {}
    }

    fn metadata(
        &self,
        topic: Option<&str>,
        wait: Duration,
    ) -> Result<rdkafka::metadata::Metadata, KafkaError> {
        self.take_events();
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

    /// Every partition of these topics, which must exist.
    pub(crate) fn partitions_of(&self, topics: &[String]) -> Result<Vec<Partition>, KafkaError> {
        let mut partitions = Vec::new();
        for topic in topics {
            let count = (self.partitions(topic, super::REQUEST_TIMEOUT)?).ok_or_else(|| {
                KafkaError::transient(format!("the topic {topic} does not exist"))
            })?;
            partitions.extend(Partition::all(topic, count));
        }
        Ok(partitions)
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

    /// The first offset with a timestamp of at least `ms`, in those partitions that have one.
    pub(crate) fn offsets_at(
        &self,
        partitions: &[Partition],
        ms: i64,
        wait: Duration,
    ) -> Result<Offsets, KafkaError> {
        let list = to_list(partitions.iter().map(|p| (p, Offset::Offset(ms.max(0)))));
        (self
            .client
            .offsets_for_times(list, wait)
            .and_then(offsets_of))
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
                limit: SizeLimit {
                    max_message_bytes: value("max.message.bytes")?.parse().ok()?,
                    is_uncompressed: value("compression.type") == Some("uncompressed"),
                },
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

    /// Creates those topics that do not exist, in one request, and answers for each by name.
    pub(crate) fn create(
        &self,
        topics: &[NewTopic<'_>],
        wait: Duration,
    ) -> Result<BTreeMap<String, Creation>, KafkaError> {
        let (admin, options) = self.admin(wait)?;
        let requests: Vec<_> = topics.iter().map(NewTopic::request).collect();
        let answers = match self
            .runtime
            .block_on(admin.create_topics(&requests, &options))
        {
            Ok(answers) => answers,
            Err(ClientError::AdminOp(code)) => {
                (topics.iter().map(|topic| Err((topic.name.into(), code)))).collect()
            }
            Err(error) => return Err(self.explain("create topics", &error)),
        };
        let judge = |answer| match answer {
            Ok(topic) | Err((topic, Code::TopicAlreadyExists)) => (topic, Creation::Exists),
            Err((topic, code)) => {
                let what = format!("create the topic {topic}");
                let error = (self.client.context()).explain(what, &ClientError::AdminOp(code));
                match is_lasting_refusal(code) {
                    true => (topic, Creation::Refused(error.to_string())),
                    false => (topic, Creation::Failed(error)),
                }
            }
        };
        self.take_events();
        Ok(answers.into_iter().map(judge).collect())
    }

    fn admin(&self, wait: Duration) -> Result<(&AdminClient<Context>, AdminOptions), KafkaError> {
        let admin = match self.admin.get() {
            Some(admin) => admin,
            None => {
                let config = self.settings.connection(self.side);
                let admin = Context::connect(&self.settings, self.side, &config, identity)
                    .map_err(KafkaError::Transient)?;
                self.admin.get_or_init(|| admin)
            }
        };
        let options = AdminOptions::new().request_timeout(Some(wait));
        Ok((admin, options.operation_timeout(Some(wait / 2))))
    }
}

fn is_lasting_refusal(code: Code) -> bool {
    matches!(
        code,
        Code::TopicAuthorizationFailed
            | Code::ClusterAuthorizationFailed
            | Code::PolicyViolation
            | Code::InvalidTopic
            | Code::InvalidPartitions
            | Code::InvalidConfig
            | Code::UnsupportedFeature
    )
}
