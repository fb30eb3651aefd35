//! Reads the settings of topics, and creates topics.

use std::collections::BTreeMap;
use std::time::Duration;

use rdkafka::admin::{
    self, ConfigResource, OwnedResourceSpecifier, ResourceSpecifier, TopicReplication,
};
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError as ClientError, RDKafkaErrorCode as Code};

use super::connection::Admin;
use crate::kafka::types::{KafkaError, SizeLimit};

/// The topic settings that matter to lakekey.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct TopicConfig {
    pub limit: SizeLimit,
    pub is_compacted: bool,
    /// Whether old records are deleted by age or size.
    pub expires: bool,
    /// The age at which records are deleted, if it is limited.
    pub retention_ms: Option<i64>,
}

/// A topic to create, with the cluster's default replication.
pub(crate) struct NewTopic<'a> {
    pub name: &'a str,
    /// `None` is the cluster's default.
    pub partitions: Option<u32>,
    /// Any other is the cluster's default.
    pub settings: Vec<(&'static str, String)>,
}

impl<'a> NewTopic<'a> {
    /// A topic that keeps every record until its retention ends, whatever the cluster's policy is.
    pub(crate) fn log(name: &'a str, partitions: Option<u32>) -> Self {
        Self::with_policy(name, partitions, "delete")
    }

    pub(crate) fn compacted(name: &'a str, partitions: u32) -> Self {
        Self::with_policy(name, Some(partitions), "compact")
    }

    fn with_policy(name: &'a str, partitions: Option<u32>, policy: &str) -> Self {
        Self {
            name,
            partitions,
            settings: vec![("cleanup.policy", policy.into())],
        }
    }

    pub(crate) fn with(mut self, setting: &'static str, value: impl ToString) -> Self {
        self.settings.push((setting, value.to_string()));
        self
    }

    /// The command with which an operator creates it.
    pub(crate) fn command(&self, admin: &Admin) -> String {
        let brokers = admin.settings().brokers(admin.side());
        let name = self.name;
        let mut text =
            format!("kafka-topics.sh --bootstrap-server {brokers} --create --topic {name}");
        text.extend(
            self.partitions
                .map(|count| format!(" --partitions {count}")),
        );
        text.extend(
            self.settings
                .iter()
                .map(|(name, value)| format!(" --config {name}={value}")),
        );
        text
    }

    fn request(&self) -> admin::NewTopic<'_> {
        let partitions = self.partitions.map_or(-1, |count| count as i32);
        let request = admin::NewTopic::new(self.name, partitions, TopicReplication::Fixed(-1));
        let settings = self.settings.iter();
        settings.fold(request, |request, (name, value)| request.set(name, value))
    }
}

/// The result of creating a [`NewTopic`].
pub(crate) enum Creation {
    Exists,
    /// The brokers refused, and a retry will not help.
    Refused(String),
    Failed(KafkaError),
}

impl Admin {
    /// The settings of those `topics` that we may describe.
    pub(crate) fn topic_configs(
        &self,
        topics: &[&str],
        wait: Duration,
    ) -> Result<BTreeMap<String, TopicConfig>, KafkaError> {
        let failed = |error| self.explain("read the topics' settings", &error);
        let (admin, options) = self.admin_client(wait)?;
        let resources: Vec<_> = topics
            .iter()
            .map(|topic| ResourceSpecifier::Topic(topic))
            .collect();
        let answers = self
            .runtime
            .block_on(admin.describe_configs(&resources, &options))
            .map_err(failed)?;
        Ok(answers
            .into_iter()
            .flatten()
            .filter_map(parse_config)
            .collect())
    }

    /// Creates the missing topics in one request, and returns each topic's result by its name.
    pub(crate) fn create(
        &self,
        topics: &[NewTopic<'_>],
        wait: Duration,
    ) -> Result<BTreeMap<String, Creation>, KafkaError> {
        self.request_topics(topics, wait, false)
    }

    pub(crate) fn create_one(&self, topic: &NewTopic<'_>, wait: Duration) -> Creation {
        self.request_topic(topic, wait, false)
    }

    /// What [`Self::create_one`] would answer. Creates nothing.
    pub(crate) fn try_creating(&self, topic: &NewTopic<'_>, wait: Duration) -> Creation {
        self.request_topic(topic, wait, true)
    }

    fn request_topic(&self, topic: &NewTopic<'_>, wait: Duration, is_trial: bool) -> Creation {
        match self.request_topics(std::slice::from_ref(topic), wait, is_trial) {
            Ok(mut answers) => answers.remove(topic.name).unwrap_or(Creation::Exists),
            Err(error) => Creation::Failed(error),
        }
    }

    fn request_topics(
        &self,
        topics: &[NewTopic<'_>],
        wait: Duration,
        is_trial: bool,
    ) -> Result<BTreeMap<String, Creation>, KafkaError> {
        let (admin, options) = self.admin_client(wait)?;
        let options = options.validate_only(is_trial);
        let requests: Vec<_> = topics.iter().map(NewTopic::request).collect();
        let answers = match self
            .runtime
            .block_on(admin.create_topics(&requests, &options))
        {
            Ok(answers) => answers,
            Err(ClientError::AdminOp(code)) => topics
                .iter()
                .map(|topic| Err((topic.name.into(), code)))
                .collect(),
            Err(error) => return Err(self.explain("create topics", &error)),
        };
        let classify = |answer| match answer {
            Ok(topic) | Err((topic, Code::TopicAlreadyExists)) => (topic, Creation::Exists),
            Err((topic, code)) => {
                let what = format!("create the topic {topic}");
                let error = self
                    .client
                    .context()
                    .explain(what, &ClientError::AdminOp(code));
                match is_permanent_refusal(code) {
                    true => (topic, Creation::Refused(error.to_string())),
                    false => (topic, Creation::Failed(error)),
                }
            }
        };
        self.serve_events();
        Ok(answers.into_iter().map(classify).collect())
    }
}

fn parse_config(answer: ConfigResource) -> Option<(String, TopicConfig)> {
    let value = |name| answer.get(name)?.value.as_deref();
    let policy = value("cleanup.policy")?;
    let config = TopicConfig {
        limit: SizeLimit {
            max_message_bytes: value("max.message.bytes")?.parse().ok()?,
            is_uncompressed: value("compression.type") == Some("uncompressed"),
        },
        is_compacted: policy.contains("compact"),
        retention_ms: value("retention.ms")
            .and_then(|ms| ms.parse().ok())
            .filter(|ms| *ms >= 0),
        expires: policy.contains("delete")
            && (value("retention.ms")? != "-1" || value("retention.bytes")? != "-1"),
    };
    match answer.specifier {
        OwnedResourceSpecifier::Topic(topic) => Some((topic, config)),
        _ => None,
    }
}

fn is_permanent_refusal(code: Code) -> bool {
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
