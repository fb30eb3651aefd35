//! What each kind of command gets from the file. A view fails only for the settings that it needs,
//! so a command runs without the secrets that it does not use.

use std::net::SocketAddr;

use super::checksum::JudgingSettings;
use super::load::ConfigFile;
use super::resolver::Resolver;
use super::sections::{DeadLetterConfig, InputConfig, OutputConfig, reserved_topics};
use super::table::TableConfig;
use super::tracking::TrackingConfig;
use super::values::Guarantee;
use crate::error::Error;
use crate::{kafka, registry};

/// All settings of one pipeline. `T` is a `TableSource` until the table's files are read.
#[derive(Clone)]
pub(crate) struct PipelineConfig<T = TableConfig> {
    /// The `pipeline` label of its metrics and its log lines.
    pub name: String,
    pub workers: usize,
    pub kafka: kafka::KafkaSettings,
    pub registry: registry::RegistrySettings,
    pub table: T,
    pub input: InputConfig,
    pub output: OutputConfig,
    pub tracking: TrackingConfig,
    pub dead_letter: Option<DeadLetterConfig>,
    /// `None` when the contract is switched off.
    pub contract_topic: Option<String>,
    /// `None` when the file names no address.
    pub listen: Option<SocketAddr>,
    judging: JudgingSettings,
}

impl PipelineConfig {
    /// Changes with every setting that can make a record good or bad, or that limits the bad ones.
    pub(crate) fn checksum(&self) -> u32 {
        self.judging.checksum(&self.table)
    }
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
            tracking: self.tracking,
            dead_letter: self.dead_letter,
            contract_topic: self.contract_topic,
            listen: self.listen,
            judging: self.judging,
        }
    }

    /// The topics that must never receive output, each with its role.
    pub(crate) fn reserved_topics(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let dead_letter = self.dead_letter.as_ref();
        let contract = self.contract_topic.as_deref();
        reserved_topics(&self.input.topics, dead_letter, contract, &self.tracking)
    }
}

/// How to reach the input's records and schemas outside any group.
pub(crate) struct SourceConfig {
    pub kafka: kafka::KafkaSettings,
    pub registry: registry::RegistrySettings,
    /// Sorted, distinct and never empty.
    pub topics: Vec<String>,
}

/// Every topic of a pipeline, and how to reach them.
pub(crate) struct TopicsConfig {
    pub kafka: kafka::KafkaSettings,
    pub inputs: Vec<String>,
    pub output: OutputConfig,
    pub tracking: TrackingConfig,
    pub dead_letter: Option<DeadLetterConfig>,
    pub contract_topic: Option<String>,
}

impl TopicsConfig {
    /// As [`PipelineConfig::reserved_topics`].
    pub(crate) fn reserved_topics(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let dead_letter = self.dead_letter.as_ref();
        let contract = self.contract_topic.as_deref();
        reserved_topics(&self.inputs, dead_letter, contract, &self.tracking)
    }
}

/// What the file says about an output that need not exist yet. Any part may be left out.
pub(crate) struct PlannedOutput {
    pub brokers: Option<String>,
    /// As written: a name, or the text of a template.
    pub topic: Option<String>,
    pub is_template: bool,
    pub max_topics: usize,
    pub new_topic_partitions: Option<u32>,
    pub contract_topic: Option<String>,
    pub registry: registry::Address,
    pub is_transactional: bool,
    /// Topics that are not outputs, even if the template matches their names.
    pub reserved: Vec<String>,
}

impl<T: Clone> ConfigFile<T> {
    fn resolver(&self) -> Resolver<'_> {
        Resolver::new(&self.file, &self.folder)
    }

    /// The table's settings, which are all that `keys` and an audit of files need.
    pub(crate) fn table(&self) -> &T {
        &self.table
    }

    /// Fails unless the file says how to reach the input, the registry and the output.
    pub(crate) fn pipeline(&self) -> Result<PipelineConfig<T>, Error> {
        let mut resolver = self.resolver();
        let workers = resolver.get(&self.file.workers).map_or(1, |n| n.0 as usize);
        let kafka = resolver.kafka();
        let input = resolver.input();
        let registry = resolver.registry();
        let output = resolver.output();
        let dead_letter = resolver.dead_letter();
        let tracking = resolver.tracking();
        // `self.table` has defaults in place of unset variables, so report those variables here.
        resolver.enrich();
        let contract_topic = resolver.contract_topic();
        let listen = resolver
            .get(&self.file.http.listen)
            .map(|address| address.0);
        let name = resolver.text(&self.file.name);
        let ((input, registry), output) = resolver.finish(input.zip(registry).zip(output))?;
        Ok(PipelineConfig {
            name: name.unwrap_or_else(|| input.group.clone()),
            workers,
            kafka: self.validated(kafka)?,
            registry,
            table: self.table.clone(),
            input,
            output,
            tracking,
            dead_letter,
            contract_topic,
            listen,
            judging: self.judging.clone(),
        })
    }

    /// Fails unless the file says how to read the input outside any group.
    pub(crate) fn source(&self) -> Result<SourceConfig, Error> {
        let mut resolver = self.resolver();
        let kafka = self.kafka_for_input(&mut resolver);
        // Data files have no tombstones or truncates, so only reading a topic needs these settings.
        resolver.get(&self.file.input.tombstones);
        resolver.get(&self.file.input.truncates);
        let parts = resolver.input_topics().zip(resolver.registry());
        let (topics, registry) = resolver.finish(parts)?;
        Ok(SourceConfig {
            kafka: self.validated(kafka)?,
            registry,
            topics,
        })
    }

    /// Fails unless the file says how to reach the input's brokers.
    pub(crate) fn input_kafka(&self) -> Result<kafka::KafkaSettings, Error> {
        let mut resolver = self.resolver();
        let kafka = self.kafka_for_input(&mut resolver);
        self.validated(resolver.finish(Some(kafka))?)
    }

    fn kafka_for_input(&self, resolver: &mut Resolver<'_>) -> kafka::KafkaSettings {
        kafka::KafkaSettings {
            common: resolver.properties(&self.file.kafka),
            consumer: resolver.properties(&self.file.input.kafka),
            // The output's secrets may stay unset.
            producer: self.resolver().properties(&self.file.output.kafka),
        }
    }

    /// Fails unless the file says enough to look at every topic and at the contract.
    pub(crate) fn topics(&self) -> Result<TopicsConfig, Error> {
        let mut resolver = self.resolver();
        let kafka = resolver.kafka();
        let inputs = resolver.input_topics();
        let output = resolver.output();
        let dead_letter = resolver.dead_letter();
        let contract_topic = resolver.contract_topic();
        let tracking = resolver.tracking();
        // The contract depends on these settings, so their variables must be set.
        resolver.enrich();
        let (inputs, output) = resolver.finish(inputs.zip(output))?;
        Ok(TopicsConfig {
            kafka: self.validated(kafka)?,
            inputs,
            output,
            tracking,
            dead_letter,
            contract_topic,
        })
    }

    pub(crate) fn registry(&self) -> Result<registry::RegistrySettings, Error> {
        let mut resolver = self.resolver();
        let registry = resolver.registry();
        resolver.finish(registry)
    }

    /// The file's group, or a default. librdkafka needs a group even to read without joining it.
    pub(crate) fn reader_group(&self) -> String {
        self.resolver().group().unwrap_or_else(|| "lakekey".into())
    }

    /// Empty if the file gives none.
    pub(crate) fn input_topics(&self) -> Vec<String> {
        self.resolver().input_topics().unwrap_or_default()
    }

    /// The input topic that sorts first, if the file gives any.
    pub(crate) fn first_topic(&self) -> Option<String> {
        self.resolver().input_topics()?.into_iter().next()
    }

    /// Where the output is, as far as the file says. No secret has to be set.
    pub(crate) fn planned_output(&self) -> PlannedOutput {
        let mut resolver = self.resolver();
        let brokers = resolver.kafka().brokers(kafka::Side::Output);
        let dead_letter = resolver.dead_letter().map(|config| config.topic);
        let topic = resolver.get(&self.file.output.topic);
        PlannedOutput {
            reserved: dead_letter
                .into_iter()
                .chain(resolver.contract_topic())
                .chain([resolver.tracking().topic])
                .collect(),
            brokers: Some(brokers).filter(|brokers| !brokers.is_empty()),
            is_template: topic.as_ref().is_some_and(|topic| topic.template.is_some()),
            topic: topic.map(|topic| topic.text),
            max_topics: resolver.max_topics(),
            new_topic_partitions: resolver.new_topic_partitions(),
            contract_topic: resolver.contract_topic(),
            registry: resolver
                .registry()
                .map(|settings| registry::Address::new(&settings))
                .unwrap_or_default(),
            is_transactional: resolver.get(&self.file.output.guarantee)
                == Some(Guarantee::ExactlyOnce),
        }
    }

    fn validated(&self, kafka: kafka::KafkaSettings) -> Result<kafka::KafkaSettings, Error> {
        let guarantee = self.resolver().get(&self.file.output.guarantee);
        kafka
            .validate(guarantee == Some(Guarantee::ExactlyOnce))
            .map_err(Error::Usage)?;
        Ok(kafka)
    }
}
