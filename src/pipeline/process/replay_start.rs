//! Prepares a replay: pauses the pipeline, and finds the dead letters that are to be skipped.
//!
//! This follows the reading of the end offsets, so that it sees every letter that will be replayed.

use std::cell::Cell;

use super::pipeline::Pipeline;
use super::preflight::Prepared;
use super::shared_clients::SharedClients;
use super::tracking;
use crate::error::Error;
use crate::kafka::{KafkaError, Side};
use crate::pipeline::replay::search::Search;
use crate::pipeline::replay::states::StateAccess;
use crate::pipeline::replay::superseded::Superseded;
use crate::pipeline::replay::tracked::TrackedReplay;
use crate::pipeline::state::{GroupState, remembered_offsets};
use crate::state::StateTopic;

pub(super) fn prepare(
    pipeline: &Pipeline,
    prepared: &mut Prepared,
    shared: &SharedClients,
    includes_superseded: bool,
) -> Result<(), KafkaError> {
    let Some(topic) = pipeline.dead_letter_topic() else {
        return Ok(());
    };
    let config = &pipeline.config;
    let group = &config.input.group;
    let input = &*shared.admin(&config.kafka, Side::Input)?;
    let output = &*shared.admin(&config.kafka, Side::Output)?;
    let recorder = prepared.recorder.as_ref();
    let log = recorder.map(|own| own.log()).unwrap_or_default();
    let has_state =
        pipeline.rules.may_track() && StateTopic::find(output, &config.tracking.topic)?.is_some();
    let search = Search {
        config,
        rules: &pipeline.rules,
        selection: &pipeline.selection,
        registry: &prepared.registry,
        input,
        output,
        pinned: prepared.context.topics.ready(),
        replay_commits: prepared.context.carryover.unread.remembered.clone(),
        pipeline_commits: remembered_offsets(&log, input, group, &config.input.topics)?,
        is_across_paths: has_state,
    };
    let is_paused = Cell::new(false);
    let pause = || {
        if let Some(recorder) = recorder.filter(|_| !is_paused.get()) {
            recorder.pause().acquire(input, &pipeline.stop)?;
            is_paused.set(true);
        }
        Ok(is_paused.get())
    };
    let search_input = || match includes_superseded {
        true => Ok(Superseded::default()),
        false => search.run(&topic, pause),
    };
    if !has_state {
        prepared.context.superseded = search_input()?.into();
        return Ok(());
    }
    let own_group = GroupState::read(input, group, &config.input.topics)?;
    let (mut inputs, restorer) = tracking::prepare(pipeline, shared, &log, &own_group)?;
    let replay = TrackedReplay {
        search: &search,
        dead_letter_topic: &topic,
        access: StateAccess {
            inputs: &inputs,
            restorer: &restorer,
            pipeline_commits: own_group.commits(),
            output,
            stop: &pipeline.stop,
        },
        is_forced: includes_superseded,
    };
    let pause_or_fail = || match pause()? || !input.has_members(group) {
        true => Ok(()),
        false => Err(Error::Failed(NO_PAUSE.into()).into()),
    };
    let (whole, superseded) = replay.run(pause_or_fail, search_input)?;
    inputs.replay = Some((whole, includes_superseded));
    prepared.context.superseded = superseded.into();
    prepared.context.carryover.tracked = Some(inputs.into());
    prepared.restorer = Some(restorer);
    Ok(())
}

const NO_PAUSE: &str = "a replay changes the state of tracked keys, and without the contract topic \
    it cannot pause the pipeline; stop the pipeline first";
