//! The connection behind [`Admin`], and its lookups of metadata.

use std::collections::BTreeMap;
use std::convert::identity;
use std::fmt::Display;
use std::sync::OnceLock;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions};
use rdkafka::consumer::{BaseConsumer, Consumer as _};
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};
use tokio::runtime::Handle;

use crate::error::Error;
use crate::kafka::context::{BaseContext, REQUEST_TIMEOUT};
use crate::kafka::ffi::{self, Client};
use crate::kafka::settings::{KafkaSettings, Side};
use crate::kafka::types::{KafkaError, Partition, TopicId};

/// A connection to one side's brokers. It joins no group. Each call blocks, up to its `wait`.
pub(crate) struct Admin {
    pub(super) client: Client<BaseConsumer<BaseContext>>,
    /// Created on first use.
    admin: OnceLock<Client<AdminClient<BaseContext>>>,
    /// A twin that sees the records of open transactions. Created on first use.
    pub(super) uncommitted: OnceLock<Box<Admin>>,
    settings: KafkaSettings,
    side: Side,
    pub(super) runtime: Handle,
}

impl Admin {
    pub(crate) fn connect(
        settings: &KafkaSettings,
        side: Side,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        Self::with_config(settings, side, &settings.connection(side), runtime)
    }

    pub(super) fn with_config(
        settings: &KafkaSettings,
        side: Side,
        config: &ClientConfig,
        runtime: &Handle,
    ) -> Result<Self, Error> {
        let client =
            BaseContext::connect(settings, side, config, identity).map_err(Error::Usage)?;
        Ok(Self {
            client,
            admin: OnceLock::new(),
            uncommitted: OnceLock::new(),
            settings: settings.clone(),
            side,
            runtime: runtime.clone(),
        })
    }

    pub(crate) fn settings(&self) -> &KafkaSettings {
        &self.settings
    }

    pub(crate) fn side(&self) -> Side {
        self.side
    }

    pub(super) fn explain(&self, what: impl Display, error: &ClientError) -> KafkaError {
        // Serve the queued events first, since one of them holds the cause.
        while self.client.poll(Duration::from_millis(10)).is_some() {}
        self.client.context().explain(what, error)
    }

    pub(super) fn serve_events(&self) {
        while self.client.poll(Duration::ZERO).is_some() {}
    }

    fn metadata(
        &self,
        topic: Option<&str>,
        wait: Duration,
    ) -> Result<rdkafka::metadata::Metadata, KafkaError> {
        self.serve_events();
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
            let count = self.partitions(topic, REQUEST_TIMEOUT)?.ok_or_else(|| {
                KafkaError::transient(format!("the topic {topic} does not exist"))
            })?;
            partitions.extend(Partition::all(topic, count));
        }
        Ok(partitions)
    }

    /// The topic's id, if the brokers give one.
    pub(crate) fn topic_id(&self, topic: &str, wait: Duration) -> Option<TopicId> {
        // Ask a partition leader. By default librdkafka waits for the controller, which some
        // clusters do not name.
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

    /// Whether the group has members. Assumes that it does if the brokers do not answer.
    pub(crate) fn has_members(&self, group: &str) -> bool {
        ffi::is_group_empty(self.client.client(), group, REQUEST_TIMEOUT) != Some(true)
    }

    /// Every topic that we may see, with its partition count.
    pub(crate) fn topics(&self, wait: Duration) -> Result<BTreeMap<String, u32>, KafkaError> {
        let metadata = self.metadata(None, wait)?;
        let topics = metadata.topics().iter();
        Ok(topics
            .map(|topic| (topic.name().into(), topic.partitions().len() as u32))
            .collect())
    }

    pub(super) fn admin_client(
        &self,
        wait: Duration,
    ) -> Result<(&AdminClient<BaseContext>, AdminOptions), KafkaError> {
        let admin = match self.admin.get() {
            Some(admin) => admin,
            None => {
                let config = self.settings.connection(self.side);
                let admin = BaseContext::connect(&self.settings, self.side, &config, identity)
                    .map_err(KafkaError::Transient)?;
                self.admin.get_or_init(|| admin)
            }
        };
        let options = AdminOptions::new().request_timeout(Some(wait));
        Ok((admin, options.operation_timeout(Some(wait / 2))))
    }
}
