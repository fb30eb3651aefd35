//! The configuration file. `file.rs` declares its keys, and each command asks for the part that
//! it needs.

mod de;
mod expand;
mod explain;
mod extends;
mod file;
pub(crate) mod fleet;
mod gather;
mod parts;
mod source;
mod start;
#[cfg(test)]
mod tests;
mod validate;
mod values;

use std::path::{Path, PathBuf};

use lakekey_core::enrich;
use lakekey_core::table::hudi::Extensions;

use crate::error::Error;
use crate::{kafka, registry};
use expand::Environment;
use file::File;
use gather::Gather;
pub(crate) use parts::{
    DeadLetterConfig, Guarantee, InputConfig, MissingTopic, OnLostOffsets, OutputAddress,
    OutputConfig, PipelineConfig, PlannedOutput, SourceConfig, TableConfig, TopicsConfig,
    transactional_id,
};
pub(crate) use source::TableSource;
pub(crate) use start::Start;
pub(crate) use validate::STREAMER_AND_TRANSACTIONS;

/// A file whose values are all sound. It needs to hold only `[hudi]`.
pub(crate) struct ConfigFile<T = TableConfig> {
    file: File,
    folder: PathBuf,
    table: T,
}

impl ConfigFile {
    pub(crate) fn load(path: &Path, extensions: &Extensions) -> Result<Self, Error> {
        ConfigFile::outline(path, extensions)?.read_table()
    }

    /// Reads a file's text. Relative paths start at `folder`.
    pub(crate) fn parse(text: &str, folder: &Path) -> Result<Self, Error> {
        let outline = ConfigFile::of_text(text, folder, &|name| std::env::var(name).ok());
        outline.map_err(Error::Usage)?.read_table()
    }
}

impl ConfigFile<TableSource> {
    /// Reads all but the files that `[hudi]` names, and so needs no network.
    pub(crate) fn outline(path: &Path, extensions: &Extensions) -> Result<Self, Error> {
        let text = extends::read_text(path).map_err(Error::Usage)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut config = Self::of_text(&text, folder, &|name| std::env::var(name).ok())
            .map_err(|error| Error::Usage(format!("{}: {error}", path.display())))?;
        config.table.origin = Some(path.into());
        config.table.extend(extensions);
        Ok(config)
    }

    fn of_text(text: &str, folder: &Path, environment: Environment<'_>) -> Result<Self, String> {
        let tree = extends::merge(text, folder, environment)?.tree;
        let file: File = serde_path_to_error::deserialize(tree.clone())
            .map_err(|error| explain::explain(&error, &tree))?;
        validate::validate(&file)?;
        let enrich = enrich::Settings {
            reader_schema: gather::reader_schema(&file.input, folder)?,
            ..Gather::new(&file, folder).enrich()
        };
        Ok(Self {
            table: TableSource::new(&file.hudi, enrich, folder)?,
            file,
            folder: folder.into(),
        })
    }

    pub(crate) fn read_table(self) -> Result<ConfigFile, Error> {
        Ok(ConfigFile {
            table: self.table.read()?,
            file: self.file,
            folder: self.folder,
        })
    }
}

impl<T: Clone> ConfigFile<T> {
    fn gather(&self) -> Gather<'_> {
        Gather::new(&self.file, &self.folder)
    }

    /// All that `keys`, and `audit` on files, need.
    pub(crate) fn table(&self) -> &T {
        &self.table
    }

    /// Fails unless the file says how to reach the input, the registry and the output.
    pub(crate) fn pipeline(&self) -> Result<PipelineConfig<T>, Error> {
        let mut needs = self.gather();
        let workers = needs.get(&self.file.workers).map_or(1, |n| n.0 as usize);
        let (kafka, input, registry) = (needs.kafka(), needs.input(), needs.registry());
        let (output, dead_letter) = (needs.output(), needs.dead_letter());
        // The table's settings hold defaults for those that are unset.
        needs.enrich();
        let contract_topic = needs.contract_topic();
        let listen = needs.get(&self.file.http.listen).map(|address| address.0);
        let name = needs.text(&self.file.name);
        let ((input, registry), output) = needs.finish(input.zip(registry).zip(output))?;
        Ok(PipelineConfig {
            name: name.unwrap_or_else(|| input.group.clone()),
            workers,
            kafka: self.validated(kafka)?,
            registry,
            table: self.table.clone(),
            input,
            output,
            dead_letter,
            contract_topic,
            listen,
        })
    }

    /// Fails unless the file says how to read the input outside any group.
    pub(crate) fn source(&self) -> Result<SourceConfig, Error> {
        let mut needs = self.gather();
        let kafka = self.kafka_for_input(&mut needs);
        // Only topics hold tombstones, so only now must their setting be known.
        needs.get(&self.file.input.tombstones);
        let parts = needs.input_topics().zip(needs.registry());
        let (topics, registry) = needs.finish(parts)?;
        Ok(SourceConfig {
            kafka: self.validated(kafka)?,
            registry,
            topics,
        })
    }

    /// Fails unless the file says how to reach the input's brokers.
    pub(crate) fn input_kafka(&self) -> Result<kafka::Settings, Error> {
        let mut needs = self.gather();
        let kafka = self.kafka_for_input(&mut needs);
        self.validated(needs.finish(Some(kafka))?)
    }

    fn kafka_for_input(&self, needs: &mut Gather<'_>) -> kafka::Settings {
        kafka::Settings {
            common: needs.properties(&self.file.kafka),
            consumer: needs.properties(&self.file.input.kafka),
            // The output's secrets may stay unset.
            producer: self.gather().properties(&self.file.output.kafka),
        }
    }

    /// Fails unless the file says enough to look at every topic and at the contract.
    pub(crate) fn topics(&self) -> Result<TopicsConfig, Error> {
        let mut needs = self.gather();
        let (kafka, inputs, output) = (needs.kafka(), needs.input_topics(), needs.output());
        let (dead_letter, contract_topic) = (needs.dead_letter(), needs.contract_topic());
        // The contract depends on these.
        needs.enrich();
        let (inputs, output) = needs.finish(inputs.zip(output))?;
        Ok(TopicsConfig {
            kafka: self.validated(kafka)?,
            inputs,
            output,
            dead_letter,
            contract_topic,
        })
    }

    pub(crate) fn registry(&self) -> Result<registry::Settings, Error> {
        let mut needs = self.gather();
        let registry = needs.registry();
        needs.finish(registry)
    }

    /// A client needs a group's name even to read without joining: the file's, if it gives one.
    pub(crate) fn reader_group(&self) -> String {
        self.gather().group().unwrap_or_else(|| "lakekey".into())
    }

    /// The input topic that sorts first, if the file gives any.
    pub(crate) fn first_topic(&self) -> Option<String> {
        self.gather().input_topics()?.into_iter().next()
    }

    /// What the file says of the way to the output, which needs none of its secrets.
    pub(crate) fn output_address(&self) -> OutputAddress {
        let mut given = self.gather();
        let brokers = given.kafka().brokers(kafka::Side::Output);
        let dead_letter = given.dead_letter().map(|config| config.topic);
        OutputAddress {
            reserved: dead_letter
                .into_iter()
                .chain(given.contract_topic())
                .collect(),
            brokers: Some(brokers).filter(|brokers| !brokers.is_empty()),
            topic: given.get(&self.file.output.topic).map(|topic| topic.text),
            registry: given
                .registry()
                .map(|settings| registry::Address::new(&settings))
                .unwrap_or_default(),
            is_transactional: given.get(&self.file.output.guarantee)
                == Some(Guarantee::ExactlyOnce),
        }
    }

    pub(crate) fn planned_output(&self) -> PlannedOutput {
        self.gather().planned_output()
    }

    fn validated(&self, kafka: kafka::Settings) -> Result<kafka::Settings, Error> {
        let guarantee = self.gather().get(&self.file.output.guarantee);
        (kafka.validate(guarantee == Some(Guarantee::ExactlyOnce))).map_err(Error::Usage)?;
        Ok(kafka)
    }
}
