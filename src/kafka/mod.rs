//! Kafka clients, shaped for this pipeline.
//!
//! Each layer imports only those before it:
//!
//! 1. `types` has the partitions, the errors, and the traits that a worker uses.
//! 2. `ffi` has every `unsafe` block.
//! 3. `auth` and `settings` turn the user's properties into each client's configuration.
//! 4. `context` creates clients, and `fetch_size` and `batch_size` keep them within their limits.
//! 5. `range_reader` reads stored records, and `parts` splits and reassembles large dead letters.
//! 6. `client` has the workers' consumer and producer.
//! 7. `admin` and `scan` serve one-off requests and bounded reads.

mod admin;
mod auth;
mod batch_size;
pub(crate) mod checkpoint;
mod client;
mod context;
mod fetch_size;
#[allow(unsafe_code)]
mod ffi;
mod look_ahead;
mod partition_list;
mod parts;
mod range_reader;
mod scan;
mod settings;
#[cfg(test)]
mod tests;
mod types;
mod wire_record;

pub(crate) use admin::{Admin, Creation, GroupOffsets, NewTopic, TopicConfig};
pub(crate) use client::{Appender, Consumer, Producer};
pub(crate) use context::REQUEST_TIMEOUT;
pub(crate) use ffi::Record;
pub(crate) use scan::Scan;
#[cfg(test)]
pub(crate) use settings::fixed_properties;
pub(crate) use settings::{Delivery, KafkaSettings, Side};
pub(crate) use types::{
    BatchSize, Commit, Commits, Consume, DeliveryError, InputRecord, Item, KafkaError, Offsets,
    Partition, Produce, Rebalance, RecordOf, SendError, SizeLimit, TopicHandle, TopicId,
    TransactionError, Undelivered,
};
