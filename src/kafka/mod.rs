//! Kafka clients, shaped for this pipeline.

mod batch_size;
pub(crate) mod checkpoint;
mod client;
mod cluster;
mod consumer;
mod context;
mod error;
mod event_hubs;
mod fetch_size;
#[allow(unsafe_code)]
mod ffi;
mod group;
mod membership;
mod msk;
mod partition;
mod producer;
mod properties;
mod scan;
mod security;
#[cfg(test)]
mod tests;
mod window;

use std::time::Duration;

pub(crate) use batch_size::SizeLimit;
pub(crate) use client::{
    BatchSize, Consume, InputRecord, Item, Produce, Rebalance, RecordOf, TopicHandle,
};
pub(crate) use cluster::{Cluster, Creation, NewTopic, TopicConfig};
pub(crate) use consumer::Consumer;
pub(crate) use error::{DeliveryError, KafkaError, SendError, TransactionError, Undelivered};
pub(crate) use ffi::Record;
pub(crate) use group::GroupOffsets;
pub(crate) use partition::{Commit, Commits, Offsets, Partition, TopicId};
pub(crate) use producer::Producer;
#[cfg(test)]
pub(crate) use properties::fixed_properties;
pub(crate) use properties::{Delivery, Settings, Side};
pub(crate) use scan::Scan;
use window::Window;

/// How long a one-off command waits for an answer from the brokers.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
