//! The types, errors and traits that the Kafka clients share with each other and with their users.

mod error;
mod partition;
mod properties;
mod size_limit;
mod traits;

pub(crate) use error::{DeliveryError, KafkaError, SendError, TransactionError, Undelivered};
pub(super) use error::{is_unreadable, why_unreadable};
pub(crate) use partition::{Commit, Commits, Offsets, Partition, TopicId};
pub(super) use properties::{Properties, has_value};
pub(super) use size_limit::BATCH_HEADER;
pub(crate) use size_limit::SizeLimit;
pub(crate) use traits::{
    BatchSize, Consume, InputRecord, Item, Produce, Rebalance, RecordOf, TopicHandle,
};
