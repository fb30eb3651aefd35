//! Every `unsafe` block of the library, behind safe functions.
//!
//! The safe wrapper has no batch read and no topic ids, panics on a header name that is not UTF-8,
//! cannot remove a header, and waits out its whole timeout for delivery reports.

mod consumer;
mod fetch_limit;
mod group;
mod handles;
mod lz4;
mod parked;
mod producer;
mod record;
mod token;
mod topic_id;

pub(super) use consumer::BatchConsumer;
pub(super) use fetch_limit::{set_fetch_limit, set_queue_limit};
pub(super) use group::is_group_empty;
pub(super) use lz4::lz4_size;
pub(crate) use parked::ParkedRecord;
pub(super) use producer::{ProducerEvent, Report, TokenProducer};
pub(super) use record::Header;
pub(crate) use record::Record;
pub(super) use token::{Client, Owner, Subscribers, Token};
pub(super) use topic_id::topic_id;
