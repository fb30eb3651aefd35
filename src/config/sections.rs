//! The file's tables with their defaults filled in, one type and one builder for each.

use std::collections::BTreeSet;
use std::time::Duration;

use lakekey_core::framing::Framing;

use super::de::Deferred;
use super::resolver::Resolver;
use super::start::Start;
use super::tracking::TrackingConfig;
use super::values::{Guarantee, MissingTopic, OnLostOffsets, Switch};
use crate::{kafka, registry};

/// The `[input]` table.
#[derive(Clone)]
pub(crate) struct InputConfig {
    /// Sorted, distinct and never empty.
    pub topics: Vec<String>,
    pub group: String,
    pub start: Start,
    /// Whether the file sets `start`. Removing the setting does not count as changing it.
    pub is_start_stated: bool,
    pub on_lost_offsets: OnLostOffsets,
}

/// The `[output]` table.
#[derive(Clone)]
pub(crate) struct OutputConfig {
    /// As written: a name, or the text of a template.
    pub topic: String,
    pub guarantee: Guarantee,
    pub max_topics: usize,
    pub missing_topic: MissingTopic,
    pub new_topic_partitions: Option<u32>,
    pub instance_id: Option<String>,
    pub commit_interval: Duration,
    pub drain_timeout: Duration,
}

/// The `[dead_letter]` table.
#[derive(Clone)]
pub(crate) struct DeadLetterConfig {
    pub topic: String,
    pub max_share: Option<f64>,
    pub window: u32,
    pub max_consecutive: u32,
}

impl Resolver<'_> {
    pub(super) fn kafka(&mut self) -> kafka::KafkaSettings {
        kafka::KafkaSettings {
            common: self.properties(&self.file.kafka),
            consumer: self.properties(&self.file.input.kafka),
            producer: self.properties(&self.file.output.kafka),
        }
    }

    pub(super) fn input_topics(&mut self) -> Option<Vec<String>> {
        let topics =
            self.required_list(&self.file.input.topics, ["input", "topics"], "[\"orders\"]")?;
        let distinct: BTreeSet<_> = topics.into_iter().map(|topic| topic.0).collect();
        Some(distinct.into_iter().collect())
    }

    pub(super) fn group(&mut self) -> Option<String> {
        let group = match &self.file.input.group {
            Deferred::Set(name) if name.is_empty() => &Deferred::Absent,
            group => group,
        };
        self.required(group, ["input", "group"], "\"lakekey-orders\"")
    }

    pub(super) fn start(&mut self) -> Result<Start, String> {
        let settings = &self.file.input.start;
        let texts: Vec<_> = settings.iter().filter_map(|text| self.get(text)).collect();
        // Compare checkpoints with topics only if no variable in either list is unset.
        let mut of_topics = Self::new(self.file, self.folder);
        let topics = of_topics.input_topics();
        match of_topics.finish(topics) {
            Ok(topics) if texts.len() == settings.len() => Start::parse(&texts, Some(&topics)),
            _ => Start::parse(&texts, None),
        }
    }

    pub(super) fn input(&mut self) -> Option<InputConfig> {
        let table = &self.file.input;
        let topics = self.input_topics();
        let group = self.group();
        Some(InputConfig {
            on_lost_offsets: self.get(&table.on_lost_offsets).unwrap_or_default(),
            start: self.start().ok()?,
            is_start_stated: table.start.iter().any(|text| self.text(text).is_some()),
            topics: topics?,
            group: group?,
        })
    }

    pub(super) fn registry(&mut self) -> Option<registry::RegistrySettings> {
        let table = &self.file.registry;
        let example = "\"http://localhost:8081\"";
        let framing = self.framing();
        let urls = match framing {
            // A file that pipelines share may name a registry, whose secrets need not be set.
            Framing::Json => {
                return Some(registry::RegistrySettings {
                    framing,
                    ..Default::default()
                });
            }
            Framing::Glue => Some(table.url.iter().filter_map(|url| self.text(url)).collect()),
            _ => self.required_list(&table.url, ["registry", "url"], example),
        };
        Some(registry::RegistrySettings {
            framing,
            oauth: registry::OAuthSettings {
                token_url: self.text(&table.oauth_token_url),
                client_id: self.text(&table.oauth_client_id),
                client_secret: self.text(&table.oauth_client_secret),
                scope: self.text(&table.oauth_scope),
            },
            logical_cluster: self.text(&table.logical_cluster),
            identity_pool_id: self.text(&table.identity_pool_id),
            not_found_grace: self.get(&table.not_found_grace).map(|span| span.0),
            group_id: self.text(&table.group_id),
            region: self.text(&table.region),
            registry_name: self.text(&table.registry_name),
            username: self.text(&table.username),
            password: self.text(&table.password),
            bearer_token: self.text(&table.bearer_token),
            ca_file: self.path(&table.ca_file),
            cert_file: self.path(&table.cert_file),
            key_file: self.path(&table.key_file),
            timeout: self.get(&table.timeout).map(|span| span.0),
            urls: urls?,
        })
    }

    pub(super) fn output(&mut self) -> Option<OutputConfig> {
        let table = &self.file.output;
        let topic = self.required(&table.topic, ["output", "topic"], "\"orders.keyed\"");
        Some(OutputConfig {
            guarantee: self.get(&table.guarantee).unwrap_or_default(),
            max_topics: self.max_topics(),
            missing_topic: self.get(&table.missing_topic).unwrap_or_default(),
            new_topic_partitions: self.new_topic_partitions(),
            instance_id: self.text(&table.instance_id),
            commit_interval: self
                .get(&table.commit_interval)
                .map_or(Duration::from_secs(1), |span| span.0),
            drain_timeout: self
                .get(&table.drain_timeout)
                .map_or(Duration::from_secs(25), |span| span.0),
            topic: topic?.text,
        })
    }

    pub(super) fn max_topics(&mut self) -> usize {
        let count = self.get(&self.file.output.max_topics);
        count.map_or(100, |count| count.0 as usize)
    }

    pub(super) fn new_topic_partitions(&mut self) -> Option<u32> {
        Some(self.get(&self.file.output.new_topic_partitions)?.0)
    }

    pub(super) fn dead_letter(&mut self) -> Option<DeadLetterConfig> {
        let table = self.file.dead_letter.as_ref()?;
        let topic = self.required(&table.topic, ["dead_letter", "topic"], "\"orders.dlq\"");
        Some(DeadLetterConfig {
            max_share: self.get(&table.max_share).map(|share| share.0),
            window: self.get(&table.window).map_or(1000, |count| count.0),
            max_consecutive: self
                .get(&table.max_consecutive)
                .map_or(1000, |count| count.0),
            topic: topic?.0,
        })
    }

    pub(super) fn contract_topic(&mut self) -> Option<String> {
        let table = &self.file.contract;
        let topic = self
            .get(&table.topic)
            .map_or("_lakekey_contracts".into(), |name| name.0);
        match self.get(&table.enabled).unwrap_or_default() {
            Switch::On => Some(topic),
            Switch::Off => None,
        }
    }
}

pub(crate) fn transactional_id(group: &str, instance: &str, worker: usize) -> String {
    format!("lakekey-{group}-{instance}-{worker}")
}

/// The topics that must never receive output, each with its role.
pub(super) fn reserved_topics<'a>(
    inputs: &'a [String],
    dead_letter: Option<&'a DeadLetterConfig>,
    contract: Option<&'a str>,
    tracking: &'a TrackingConfig,
) -> impl Iterator<Item = (&'a str, &'static str)> {
    inputs
        .iter()
        .map(|topic| (topic.as_str(), "an input topic"))
        .chain(dead_letter.map(|config| (config.topic.as_str(), "the dead-letter topic")))
        .chain(contract.map(|topic| (topic, "the contract topic")))
        .chain([(tracking.topic.as_str(), "the state topic")])
}
