//! Every `unsafe` block of the library, behind safe functions.
//!
//! The safe wrapper has no batch read and no topic ids, panics on a header name that is not UTF-8,
//! cannot remove a header, and waits out its whole timeout for delivery reports.

mod buffered;
mod consumer;
mod group;
mod handles;
mod lz4;
mod message;
mod producer;
mod record;
mod token;
mod topic_id;

pub(crate) use buffered::BufferedRecord;
pub(super) use consumer::QueueConsumer;
pub(super) use group::is_group_empty;
pub(super) use lz4::lz4_size;
pub(super) use message::{Message, PartitionKey};
pub(super) use producer::{FailureReport, ProducerEvent, TokenProducer};
pub(crate) use record::Record;
pub(super) use record::{Header, RecordContents};
pub(super) use token::{Client, NativeClient, Token, TokenSubscribers};
pub(super) use topic_id::topic_id;
