//! Prepares the tracking of a run. Nothing is created or restored until a record needs it.

use std::collections::BTreeMap;
use std::time::Duration;

use super::pipeline::Pipeline;
use super::shared_clients::SharedClients;
use crate::contract::claims::ClaimLog;
use crate::kafka::{KafkaError, Side};
use crate::pipeline::checkpoint::Checkpoint;
use crate::pipeline::state::GroupState;
use crate::pipeline::topics::checks::{TopicRole, recheck_topic};
use crate::pipeline::tracked_inputs::{TrackedInput, TrackedInputs};
use crate::state::{Restorer, RestorerParts};

const COUNT_WAIT: Duration = Duration::from_secs(2);

/// `group` is the pipeline's own, also in a replay.
pub(super) fn prepare(
    pipeline: &Pipeline,
    shared: &SharedClients,
    log: &ClaimLog,
    group: &GroupState,
) -> Result<(TrackedInputs, Restorer), KafkaError> {
    let config = &pipeline.config;
    let state_topic = &config.tracking.topic;
    let mut inputs = BTreeMap::new();
    for topic in &group.topics {
        let mut input = TrackedInput {
            generations: log.state(&[state_topic, &topic.name])?.unwrap_or_default(),
            state_topic: crc32fast::hash(state_topic.as_bytes()),
            partitions: topic.partitions.len() as u32,
        };
        // A new partition has no state that could tell of the old count, so its neighbours do.
        for commit in topic.known_commits(log, &group.name)?.values() {
            if let Some(note) = input.own(Checkpoint::read(commit)?.state) {
                input.partitions = note.partitions;
            }
        }
        inputs.insert(topic.name.clone(), input);
    }
    let admin = shared.admin(&config.kafka, Side::Input)?;
    let restorer = Restorer::new(RestorerParts {
        config: config.clone(),
        rules: pipeline.rules.clone(),
        input: admin.clone(),
        output: shared.admin(&config.kafka, Side::Output)?,
        folder: shared.state_folder(&config.tracking.dir),
        generations: (inputs.iter())
            .map(|(name, input)| (name.clone(), input.generations))
            .collect(),
        partitions: inputs.values().map(|i| i.partitions).max().unwrap_or(1),
        metrics: pipeline.metrics.clone(),
    });
    let count = move |topic: &str| {
        recheck_topic(&admin, TopicRole::Input, topic, COUNT_WAIT).map_err(KafkaError::from)
    };
    let inputs = TrackedInputs {
        state_topic: state_topic.clone(),
        inputs,
        forget_deleted_after: config.tracking.forget_deleted_after,
        count_partitions: Box::new(count),
        replay: None,
        refuted: 0.into(),
    };
    Ok((inputs, restorer))
}
