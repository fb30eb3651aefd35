//! The clients that a worker is given in place of librdkafka's and the registry's.

pub mod consumer;
pub mod producer;
pub mod registry;
pub mod restorer;
