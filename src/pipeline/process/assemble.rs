//! Puts a worker together from a pipeline's settings, whichever clients it is to use.

use std::time::Duration;

use super::pipeline::Pipeline;
use super::worker_context::WorkerContext;
use crate::config::{Guarantee, OnLostOffsets};
use crate::kafka::Produce;
use crate::pipeline::worker::budget::Share;
use crate::pipeline::worker::commit::{AtLeastOnce, Committer, ExactlyOnce};
use crate::pipeline::worker::dispatch::{Dispatcher, DispatcherParts};
use crate::pipeline::worker::event_loop::{Worker, WorkerParts};
use crate::pipeline::worker::input::{Input, InputParts, Replay};
use crate::pipeline::worker::output::{Breaker, Naming, Output};
use crate::pipeline::worker::schema_cache::SchemaCache;
use crate::pipeline::worker::status::Status;
use crate::pipeline::worker::tracker::Tracker;
use crate::state::Restore;
use crate::time::{Backoff, Clock};

/// A worker's clients, clock and limits. The simulation supplies its own.
pub(crate) struct Clients<P: Produce> {
    pub consumer: P::Consumer,
    pub producer: P,
    pub transaction_timeout: Duration,
    pub safe_session: Duration,
    pub schemas: Box<dyn SchemaCache>,
    /// Set where records may be tracked.
    pub restorer: Option<Box<dyn Restore>>,
    pub clock: Box<dyn Clock>,
    pub backoff: Backoff,
    pub share: Option<Share>,
}

pub(crate) fn worker<P: Produce>(
    pipeline: &Pipeline,
    index: usize,
    context: WorkerContext,
    clients: Clients<P>,
) -> Worker<P> {
    let Pipeline { config, rules, .. } = pipeline;
    let metrics = &pipeline.metrics;
    let committer = committer(pipeline, clients.transaction_timeout);
    let carryover = context.carryover;
    let mut input = InputParts {
        worker: index,
        on_lost_offsets: config.input.on_lost_offsets,
        end_offsets: context.end_offsets,
        replay: None,
        output: Some(config.output.topic.clone()),
        unread: carryover.unread,
        order: carryover.order.clone(),
        tracked: carryover.tracked.clone(),
        topic_ids: context.topic_ids,
        lags: context.lags,
        metrics: metrics.clone(),
    };
    let is_transactional = config.output.guarantee == Guarantee::ExactlyOnce;
    let tracking = carryover.tracked.zip(clients.restorer);
    let parts = DispatcherParts {
        tracker: tracking
            .map(|(inputs, restorer)| Tracker::new(inputs, restorer, is_transactional)),
        schemas: clients.schemas,
        keyed_schemas: context.keyed_schemas,
        findings: context.findings,
        dead_letter_topic: pipeline.dead_letter_topic(),
        columns: carryover.columns,
        order: carryover.order,
        permits: carryover.permits,
    };
    let mut dispatcher = Dispatcher::new(rules, parts);
    let mut breaker = config
        .dead_letter
        .as_ref()
        .map_or_else(Breaker::default, Breaker::new);
    // A replay tolerates lost offsets and has no breaker, because dead letters expire and most of
    // them may fail again.
    if pipeline.mode.is_replay() {
        input.replay = Some(Replay::new(config.input.topics.clone()));
        input.output = None;
        input.tracked = None;
        input.on_lost_offsets = OnLostOffsets::Continue;
        dispatcher = dispatcher.for_replay(rules, context.superseded, pipeline.selection.clone());
        breaker = Breaker::default();
    }
    let health = pipeline.health.clone();
    let now = clients.clock.now().instant;
    Worker::new(WorkerParts {
        input: Input::new(clients.consumer, input),
        dispatcher,
        output: Output::new(
            clients.producer,
            context.topics,
            naming(pipeline),
            committer.first_write(),
            breaker,
            clients.safe_session,
            metrics,
        ),
        committer,
        status: Status::new(index, pipeline.group(), health, metrics.clone(), now),
        stop: pipeline.stop.clone(),
        clock: clients.clock,
        backoff: clients.backoff,
        share: clients.share,
        gives_up_after: pipeline.mode.gives_up_after(),
        safe_session: clients.safe_session,
        pause: carryover.pause,
    })
}

fn committer<P: Produce>(
    pipeline: &Pipeline,
    transaction_timeout: Duration,
) -> Box<dyn Committer<P>> {
    let output = &pipeline.config.output;
    let interval = output.commit_interval;
    match output.guarantee {
        Guarantee::AtLeastOnce => Box::new(AtLeastOnce::new(interval, output.drain_timeout)),
        Guarantee::ExactlyOnce => Box::new(ExactlyOnce::new(
            interval,
            transaction_timeout,
            &pipeline.metrics,
        )),
    }
}

fn naming(Pipeline { config, rules, .. }: &Pipeline) -> Naming {
    match &rules.settings().template {
        None => Naming::Fixed(config.output.topic.clone()),
        Some(template) => Naming::Template {
            template: template.clone(),
            is_hive_style: rules.table().is_hive_style(),
            reserved: config
                .reserved_topics()
                .map(|(name, role)| (name.into(), role))
                .collect(),
        },
    }
}
