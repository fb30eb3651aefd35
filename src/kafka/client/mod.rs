//! The consumer and the producer that a worker runs, over librdkafka.

mod appender;
mod batch;
mod consumer;
mod delivery_errors;
mod handover;
mod membership;
mod producer;
mod transactions;

pub(crate) use appender::Appender;
pub(crate) use consumer::Consumer;
pub(crate) use producer::Producer;
