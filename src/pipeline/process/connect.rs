//! Opens a worker's real consumer and producer.

use std::time::Instant;

use super::assemble::{self, Clients};
use super::pipeline::Pipeline;
use super::shared_clients::SharedClients;
use super::worker_context::WorkerContext;
use crate::config::{Guarantee, transactional_id};
use crate::error::Error;
use crate::kafka::{Consumer, Delivery, Producer};
use crate::pipeline::worker::event_loop::Worker;
use crate::registry::Registry;
use crate::state::Restorer;
use crate::time::{Backoff, SystemClock};

pub(super) fn worker(
    pipeline: &Pipeline,
    shared: &SharedClients,
    index: usize,
    context: WorkerContext,
    registry: Registry,
    restorer: Option<Restorer>,
    delivery: Delivery,
) -> Result<Worker<Producer>, Error> {
    let kafka = &pipeline.config.kafka;
    let output = &pipeline.config.output;
    let group = pipeline.group();
    // Without a stable name, a random one keeps two instances of one file from fencing each other.
    let instance = output
        .instance_id
        .clone()
        .unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
    let delivery = Delivery {
        transactional_id: (output.guarantee == Guarantee::ExactlyOnce)
            .then(|| transactional_id(&group, &instance, index)),
        ..delivery
    };
    let mut share = shared.share();
    // Half of a worker's share of memory is for the records that the consumer fetches ahead.
    let carryover = share
        .as_mut()
        .map(|share| share.update(false, Instant::now()) / 2);
    let kafka = &match share {
        Some(_) => kafka.with_long_polls(),
        None => kafka.clone(),
    };
    let clients = Clients {
        producer: Producer::new(kafka, delivery)?,
        consumer: Consumer::new(
            kafka,
            pipeline.input_side(),
            &group,
            index,
            &pipeline.input_topics(),
            carryover,
        )?,
        transaction_timeout: kafka.transaction_timeout(),
        safe_session: kafka.safe_session(),
        schemas: Box::new(registry),
        restorer: restorer.map(|restorer| Box::new(restorer) as _),
        clock: Box::new(SystemClock),
        backoff: Backoff::default(),
        share,
    };
    Ok(assemble::worker(pipeline, index, context, clients))
}
