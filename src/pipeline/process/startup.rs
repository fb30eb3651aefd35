//! Prepares a run. It repeats the checks through an outage, and fails on any other error.

use std::time::{Duration, Instant};

use super::announce::announce;
use super::pipeline::Pipeline;
use super::preflight::{Preflight, Prepared};
use super::shared_clients::SharedClients;
use crate::config::Start;
use crate::contract::ContractStore;
use crate::error::Error;
use crate::kafka::{Admin, KafkaError, Side};
use crate::pipeline::mode::Mode;
use crate::pipeline::replay::search::Search;
use crate::pipeline::replay::superseded::Superseded;
use crate::pipeline::state::{Starter, remembered_offsets};
use crate::telemetry::health::Reporter;
use crate::time::Backoff;

/// A new topic needs a moment to get its leaders, so transient errors are not reported before this.
const QUIET_TIME: Duration = Duration::from_secs(3);

/// Returns `None` if a stop is requested before the checks have passed.
pub(super) fn prepare(
    pipeline: &Pipeline,
    shared: &SharedClients,
) -> Result<Option<Prepared>, Error> {
    let config = &pipeline.config;
    let health = &pipeline.health;
    let stop = &pipeline.stop;
    let registry = shared.registry(&config.registry)?;
    announce(pipeline, &registry);
    let output = shared.admin(&config.kafka, Side::Output)?;
    let input = shared.admin(&config.kafka, pipeline.input_side())?;
    let preflight = Preflight {
        pipeline,
        registry: &registry,
        input: &input,
        output: &output,
    };
    let mut backoff = Backoff::default();
    let started = Instant::now();
    let has_given_up = || {
        pipeline
            .mode
            .gives_up_after()
            .is_some_and(|t| started.elapsed() > t)
    };
    loop {
        let outcome = preflight.run().and_then(|mut prepared| {
            pipeline.recorder.lock().clone_from(&prepared.recorder);
            prepared.context.superseded =
                find_superseded(pipeline, &prepared, &output, shared)?.into();
            apply_start(pipeline, &input, &output)?;
            Ok(prepared)
        });
        match outcome {
            Ok(_) if stop.is_requested() => return Ok(None),
            Ok(prepared) => {
                health.report(Reporter::Monitor, None);
                let _ = pipeline.started.set(prepared.context.clone());
                return Ok(Some(prepared));
            }
            Err(KafkaError::Fatal(error)) => return Err(error),
            Err(error) if has_given_up() => return Err(Error::Failed(format!("gave up: {error}"))),
            Err(KafkaError::Transient(_)) if started.elapsed() < QUIET_TIME => {}
            Err(error) => health.report(Reporter::Monitor, Some(error.into())),
        }
        if !stop.sleep(backoff.next_delay()) {
            return Ok(None);
        }
    }
}

/// Applies `[input] start`. It applies only once, so this step follows all that can refuse the run.
fn apply_start(pipeline: &Pipeline, input: &Admin, output: &Admin) -> Result<(), KafkaError> {
    let config = &pipeline.config.input;
    let topic = &pipeline.config.contract_topic;
    if pipeline.mode.is_replay() || config.start == Start::Earliest {
        return Ok(());
    }
    let starter = Starter {
        config,
        admin: input,
        store: topic
            .as_ref()
            .map(|topic| ContractStore::new(output, topic, &config.group)),
    };
    starter.apply()
}

/// Finds the dead letters that a replay skips. This follows the reading of the end offsets, so that
/// it sees every letter that will be replayed.
fn find_superseded(
    pipeline: &Pipeline,
    prepared: &Prepared,
    output: &Admin,
    shared: &SharedClients,
) -> Result<Superseded, KafkaError> {
    let skips_superseded = Mode::Replay {
        includes_superseded: false,
    };
    let topic = match pipeline.dead_letter_topic() {
        Some(topic) if pipeline.mode == skips_superseded => topic,
        _ => return Ok(Superseded::default()),
    };
    let config = &pipeline.config;
    let input = &*shared.admin(&config.kafka, Side::Input)?;
    let log = prepared
        .recorder
        .as_ref()
        .map(|recorder| recorder.log())
        .unwrap_or_default();
    let search = Search {
        config,
        rules: &pipeline.rules,
        registry: &prepared.registry,
        input,
        output,
        pinned: prepared.context.topics.ready(),
        replay_commits: prepared.context.carryover.unread.remembered.clone(),
        pipeline_commits: remembered_offsets(
            &log,
            input,
            &config.input.group,
            &config.input.topics,
        )?,
    };
    search.run(&topic, || match &prepared.recorder {
        Some(recorder) => recorder
            .pause()
            .acquire(input, &pipeline.stop)
            .map(|()| true),
        None => Ok(false),
    })
}
