//! What commands are given: the parts of the file, with defaults filled in and nothing missing.

use std::net::SocketAddr;
use std::time::Duration;

use lakekey_core::enrich::{self, Rules};
use lakekey_core::table::hudi::{self, SetupError};
use serde::Deserialize;

use super::Start;
use crate::error::Error;
use crate::store::lake::Location;
use crate::{kafka, registry};

/// One flow from topics to a table. `T` is a `TableSource` until the table's files are read.
#[derive(Clone)]
pub(crate) struct PipelineConfig<T = TableConfig> {
    /// The `pipeline` label of its metrics and its log lines.
    pub name: String,
    pub workers: usize,
    pub kafka: kafka::Settings,
    pub registry: registry::Settings,
    pub table: T,
    pub input: InputConfig,
    pub output: OutputConfig,
    pub dead_letter: Option<DeadLetterConfig>,
    /// `None` when the contract is switched off.
    pub contract_topic: Option<String>,
    /// `None` when the file names no address.
    pub listen: Option<SocketAddr>,
}

impl<T> PipelineConfig<T> {
    pub(crate) fn with_table(self, table: TableConfig) -> PipelineConfig {
        PipelineConfig {
            name: self.name,
            workers: self.workers,
            kafka: self.kafka,
            registry: self.registry,
            table,
            input: self.input,
            output: self.output,
            dead_letter: self.dead_letter,
            contract_topic: self.contract_topic,
            listen: self.listen,
        }
    }

    /// The topics that must never receive output, each with what it is.
    pub(crate) fn reserved_topics(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let (dead_letter, contract) = (self.dead_letter.as_ref(), self.contract_topic.as_deref());
        reserved_topics(&self.input.topics, dead_letter, contract)
    }
}

pub(crate) fn transactional_id(group: &str, instance: &str, worker: usize) -> String {
    format!("lakekey-{group}-{instance}-{worker}")
}

/// What decides keys, paths and routes.
#[derive(Clone)]
pub(crate) struct TableConfig {
    pub hudi: hudi::Settings,
    pub enrich: enrich::Settings,
    /// Where the table's rows are, if `[hudi] table` says.
    pub base: Option<Location>,
}

impl TableConfig {
    /// Compiles the settings, and holds them against each other and against the table.
    pub(crate) fn rules(&self) -> Result<Rules, Error> {
        let rules = Rules::new(&self.hudi, self.enrich.clone(), crate::time::now_ms());
        rules.map_err(|error| match error {
            SetupError::Invalid(message) => Error::Usage(message),
            SetupError::Conflict(differences) => Error::conflict(
                "the table's hoodie.properties",
                (differences.iter()).map(|d| [&*d.setting, &*d.stored, &*d.new]),
                "A table's key generator can never change. Correct the options, or point \
                 [hudi] table at the right table.",
            ),
        })
    }
}

/// The `[input]` table.
#[derive(Clone)]
pub(crate) struct InputConfig {
    /// Sorted, distinct and never empty.
    pub topics: Vec<String>,
    pub group: String,
    pub start: Start,
    pub on_lost_offsets: OnLostOffsets,
}

/// What to do when the broker has deleted records that were not yet read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum OnLostOffsets {
    #[default]
    Fail,
    Continue,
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

/// How often a record may reach the output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Guarantee {
    #[default]
    AtLeastOnce,
    ExactlyOnce,
}

impl Guarantee {
    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::AtLeastOnce => "at-least-once",
            Self::ExactlyOnce => "exactly-once",
        }
    }
}

/// What to do when a template names a topic that does not exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum MissingTopic {
    #[default]
    DeadLetter,
    Create,
}

/// The `[dead_letter]` table.
#[derive(Clone)]
pub(crate) struct DeadLetterConfig {
    pub topic: String,
    pub max_share: Option<f64>,
    pub window: u32,
    pub max_consecutive: Option<u32>,
}

/// How to reach the input's records and schemas outside any group.
pub(crate) struct SourceConfig {
    pub kafka: kafka::Settings,
    pub registry: registry::Settings,
    /// Sorted, distinct and never empty.
    pub topics: Vec<String>,
}

/// Every topic of a pipeline, and how to reach them.
pub(crate) struct TopicsConfig {
    pub kafka: kafka::Settings,
    pub inputs: Vec<String>,
    pub output: OutputConfig,
    pub dead_letter: Option<DeadLetterConfig>,
    pub contract_topic: Option<String>,
}

impl TopicsConfig {
    /// As [`PipelineConfig::reserved_topics`].
    pub(crate) fn reserved_topics(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let (dead_letter, contract) = (self.dead_letter.as_ref(), self.contract_topic.as_deref());
        reserved_topics(&self.inputs, dead_letter, contract)
    }
}

/// What the file says so far about an output that need not exist yet.
pub(crate) struct PlannedOutput {
    /// `None` for a template too.
    pub topic: Option<String>,
    pub max_topics: usize,
    pub new_topic_partitions: Option<u32>,
    pub contract_topic: Option<String>,
}

/// Where a writer finds the output. The file may leave any part out.
pub(crate) struct OutputAddress {
    pub brokers: Option<String>,
    /// As written: a name, or the text of a template.
    pub topic: Option<String>,
    pub registry: registry::Address,
    pub is_transactional: bool,
    /// The topics that are no output, although a template may match their names.
    pub reserved: Vec<String>,
}

pub(super) fn reserved_topics<'a>(
    inputs: &'a [String],
    dead_letter: Option<&'a DeadLetterConfig>,
    contract: Option<&'a str>,
) -> impl Iterator<Item = (&'a str, &'static str)> {
    (inputs
        .iter()
        .map(|topic| (topic.as_str(), "an input topic")))
    .chain(dead_letter.map(|config| (config.topic.as_str(), "the dead-letter topic")))
    .chain(contract.map(|topic| (topic, "the contract topic")))
}
