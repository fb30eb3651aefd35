//! Prepares a run. It repeats the checks through an outage, and fails on any other error.

use std::time::{Duration, Instant};

use super::announce::announce;
use super::missing_topics;
use super::pipeline::Pipeline;
use super::preflight::{Preflight, Prepared};
use super::replay_start;
use super::shared_clients::SharedClients;
use crate::config::Start;
use crate::contract::ContractStore;
use crate::error::Error;
use crate::kafka::{Admin, KafkaError, Side};
use crate::pipeline::mode::Mode;
use crate::pipeline::state::Starter;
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
        shared,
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
        let provided = missing_topics::provide(pipeline, &input, &output);
        if stop.is_requested() {
            return Ok(None);
        }
        let outcome = provided
            .and_then(|()| preflight.run())
            .and_then(|mut prepared| {
                pipeline.recorder.lock().clone_from(&prepared.recorder);
                if let Mode::Replay {
                    includes_superseded,
                } = pipeline.mode
                {
                    replay_start::prepare(pipeline, &mut prepared, shared, includes_superseded)?;
                }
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
