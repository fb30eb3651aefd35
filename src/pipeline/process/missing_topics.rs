//! Deals with topics that are not there at the start: waits for an input, and creates the others.

use std::time::Duration;

use super::pipeline::Pipeline;
use crate::contract::{Contract, ContractStore};
use crate::kafka::{Admin, KafkaError};
use crate::pipeline::mode::Mode;
use crate::pipeline::topics::own::{self, InputShape};

const WAIT: Duration = Duration::from_secs(3);
const POLL_PERIOD: Duration = Duration::from_secs(2);

/// Returns once the topics are there, a stop is requested, or the checks have a topic to object to.
pub(super) fn provide(
    pipeline: &Pipeline,
    input: &Admin,
    output: &Admin,
) -> Result<(), KafkaError> {
    if pipeline.mode.is_replay() || !await_inputs(pipeline, input)? {
        return Ok(());
    }
    let config = &pipeline.config;
    let is_missing = |topic: &str| Ok::<_, KafkaError>(output.partitions(topic, WAIT)?.is_none());
    let shape = || InputShape::read(input, &config.input.topics);
    let name = &config.output.topic;
    if pipeline.rules.settings().template.is_none() && is_missing(name)? {
        let store = config
            .contract_topic
            .as_ref()
            .map(|topic| ContractStore::new(output, topic, &config.input.group));
        let log = store
            .map(|store| store.read())
            .transpose()?
            .unwrap_or_default();
        // An output that was deleted took records with it, which is for an operator to look into.
        if log.get::<Contract>(name)?.is_some() {
            return Ok(());
        }
        own::create(
            output,
            &shape()?.output(name, config.output.new_topic_partitions),
        )?;
    }
    match &config.dead_letter {
        Some(letters) if is_missing(&letters.topic)? => {
            own::create(output, &shape()?.dead_letters(letters))
        }
        _ => Ok(()),
    }
}

/// Whether the inputs are there. A run with no end waits for them, since a connector creates a
/// table's topic with its first row.
fn await_inputs(pipeline: &Pipeline, admin: &Admin) -> Result<bool, KafkaError> {
    let mut found = Ok(true);
    for topic in &pipeline.config.input.topics {
        loop {
            found = admin.partitions(topic, WAIT).map(|count| count.is_some());
            if found != Ok(false) || pipeline.mode != Mode::Follow {
                break;
            }
            pipeline.health.await_input(Some(topic));
            if !pipeline.stop.sleep(POLL_PERIOD) {
                break;
            }
        }
        if found != Ok(true) {
            break;
        }
    }
    pipeline.health.await_input(None);
    found
}
