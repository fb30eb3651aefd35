//! Puts a worker together from a pipeline's settings, whichever clients it is to use.

use std::sync::Arc;
use std::time::Duration;

use super::Pipeline;
use super::budget::Share;
use super::commit::{AtLeastOnce, Committer, ExactlyOnce};
use super::dispatch::{Dispatcher, SchemaCache};
use super::findings::Findings;
use super::input::{EndOffsets, Input, InputParts, Replay, TopicIds};
use super::lags::Lags;
use super::output::{Breaker, Naming, Output};
use super::status::Status;
use super::superseded::Superseded;
use super::topics::Topics;
use super::worker::{Worker, WorkerParts};
use crate::config::{Guarantee, OnLostOffsets};
use crate::kafka::Produce;
use crate::registry::KeyedSchemas;
use crate::time::{Backoff, Clock};

/// What the workers of a pipeline have in common with each other and with the monitor.
#[derive(Clone)]
pub(super) struct Directories {
    pub topics: Arc<Topics>,
    pub topic_ids: Arc<TopicIds>,
    pub lags: Arc<Lags>,
    pub findings: Arc<Findings>,
    pub end_offsets: Option<Arc<EndOffsets>>,
    /// Set if the output holds keyed rows.
    pub keyed_schemas: Option<KeyedSchemas>,
    /// Empty outside a replay.
    pub superseded: Arc<Superseded>,
}

/// A worker's ties to the outside.
pub(super) struct Clients<P: Produce> {
    pub consumer: P::Consumer,
    pub producer: P,
    pub transaction_timeout: Duration,
    pub schemas: Box<dyn SchemaCache>,
    pub clock: Box<dyn Clock>,
    pub backoff: Backoff,
    pub share: Option<Share>,
}

pub(super) fn worker<P: Produce>(
    pipeline: &Pipeline,
    index: usize,
    directories: Directories,
    clients: Clients<P>,
) -> Worker<P> {
    let Pipeline {
        config,
        rules,
        metrics,
        ..
    } = pipeline;
    let interval = config.output.commit_interval;
    let committer: Box<dyn Committer<P>> = match config.output.guarantee {
        Guarantee::AtLeastOnce => Box::new(AtLeastOnce::new(interval, config.output.drain_timeout)),
        Guarantee::ExactlyOnce => Box::new(ExactlyOnce::new(
            interval,
            clients.transaction_timeout,
            metrics,
        )),
    };
    let mut input = InputParts {
        worker: index,
        on_lost_offsets: config.input.on_lost_offsets,
        end_offsets: directories.end_offsets,
        replay: None,
        topic_ids: directories.topic_ids,
        lags: directories.lags,
        metrics: metrics.clone(),
    };
    let mut dispatcher = Dispatcher::new(
        rules,
        clients.schemas,
        directories.keyed_schemas,
        directories.findings,
        pipeline.dead_letter_topic(),
    );
    let mut breaker = (config.dead_letter.as_ref()).map_or_else(Breaker::default, Breaker::new);
    // Dead letters expire, and most of them may well fail again.
    if pipeline.mode.is_replay() {
        input.replay = Some(Replay::new(config.input.topics.clone()));
        input.on_lost_offsets = OnLostOffsets::Continue;
        dispatcher = dispatcher.for_replay(rules, directories.superseded);
        breaker = Breaker::default();
    }
    let (health, now) = (pipeline.health.clone(), clients.clock.now().instant);
    Worker::new(WorkerParts {
        input: Input::new(clients.consumer, input),
        dispatcher,
        output: Output::new(
            clients.producer,
            directories.topics,
            naming(pipeline),
            committer.first_write(),
            breaker,
            metrics,
        ),
        committer,
        status: Status::new(index, pipeline.group(), health, metrics.clone(), now),
        stop: pipeline.stop.clone(),
        clock: clients.clock,
        backoff: clients.backoff,
        share: clients.share,
        gives_up_after: pipeline.mode.gives_up_after(),
    })
}

fn naming(Pipeline { config, rules, .. }: &Pipeline) -> Naming {
    match &rules.settings().template {
        None => Naming::Fixed(config.output.topic.clone()),
        Some(template) => Naming::Template {
            template: template.clone(),
            is_hive_style: rules.generator().is_hive_style(),
            reserved: (config
                .reserved_topics()
                .map(|(name, role)| (name.into(), role)))
            .collect(),
        },
    }
}
