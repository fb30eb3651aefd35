//! The output and the dead-letter topic that a pipeline creates if they are missing.

use crate::config::DeadLetterConfig;
use crate::error::Error;
use crate::kafka::{Admin, Creation, KafkaError, NewTopic, REQUEST_TIMEOUT};

use super::checks::visible_configs;

/// A broker's default `max.message.bytes`.
const DEFAULT_LIMIT: usize = 1_048_588;
/// Room for lakekey's headers and fields.
const MARGIN: usize = 64 << 10;

/// What the input topics say of the topics that follow them.
#[derive(Default)]
pub(crate) struct InputShape {
    partitions: u32,
    max_message_bytes: usize,
}

impl InputShape {
    pub(crate) fn read(admin: &Admin, inputs: &[String]) -> Result<Self, KafkaError> {
        let mut shape = Self::default();
        for topic in inputs {
            shape.partitions = shape
                .partitions
                .max(admin.partitions(topic, REQUEST_TIMEOUT)?.unwrap_or(1));
        }
        let names = Vec::from_iter(inputs.iter().map(String::as_str));
        let configs = visible_configs(admin, &names, REQUEST_TIMEOUT / 10);
        shape.max_message_bytes = configs
            .values()
            .map(|own| own.limit.max_message_bytes)
            .max()
            .unwrap_or(0);
        Ok(shape)
    }

    /// It has the input's partitions, which were chosen for the same volume, unless the user says.
    pub(crate) fn output<'a>(&self, name: &'a str, partitions: Option<u32>) -> NewTopic<'a> {
        self.sized(NewTopic::log(
            name,
            partitions.or(Some(self.partitions.max(1))),
        ))
    }

    /// A letter waits until someone settles it, so it never expires.
    pub(crate) fn dead_letters<'a>(&self, config: &'a DeadLetterConfig) -> NewTopic<'a> {
        self.sized(
            NewTopic::log(&config.topic, Some(1))
                .with("retention.ms", -1)
                .with("retention.bytes", -1),
        )
    }

    fn sized<'a>(&self, topic: NewTopic<'a>) -> NewTopic<'a> {
        match self.max_message_bytes > DEFAULT_LIMIT {
            true => topic.with(
                "max.message.bytes",
                (self.max_message_bytes + MARGIN).min(i32::MAX as usize),
            ),
            false => topic,
        }
    }
}

/// Fails with the command that creates the topic, if lakekey may not.
pub(crate) fn create(admin: &Admin, topic: &NewTopic<'_>) -> Result<(), KafkaError> {
    let name = topic.name;
    match admin.create_one(topic, REQUEST_TIMEOUT) {
        Creation::Exists => {
            tracing::info!("created the topic {name}");
            Ok(())
        }
        Creation::Refused(why) => {
            let command = topic.command(admin);
            let message =
                format!("the topic {name} does not exist, and {why}; create it with: {command}");
            Err(Error::Failed(message).into())
        }
        Creation::Failed(error) => Err(error),
    }
}
