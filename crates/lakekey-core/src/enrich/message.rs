//! What the enricher is given: a Kafka message, and a way to look up its schema.

use std::sync::Arc;

use super::Rejection;
use crate::avro::Schema;
use crate::framing::{Headers, Part, SchemaRef};
use crate::table::Origin;

/// A Kafka record, borrowed from whoever read it.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    /// For a replayed dead letter, the place of the record that it stands for.
    pub origin: Origin<'a>,
    pub key: Option<&'a [u8]>,
    /// `None` is a tombstone, which differs from an empty value.
    pub value: Option<&'a [u8]>,
    pub timestamp_ms: Option<i64>,
    pub headers: &'a dyn Headers,
}

/// A schema that a message names. The same id can mean another schema in another topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Named<'a> {
    pub id: SchemaRef,
    pub topic: &'a str,
    pub part: Part,
}

/// The answer of anything that a record has to wait for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lookup<T> {
    Ready(T),
    /// No answer yet, perhaps because of an outage. Ask again.
    Pending,
    /// The answer is no, and the record is a dead letter.
    Rejected(Rejection),
}

/// Finds writers' schemas, without waiting for more than a moment.
pub trait Schemas {
    fn lookup(&self, schema: Named<'_>) -> Lookup<Arc<Schema>>;

    /// The newest schema of a topic's values, as of a time when `writer` was known. It is the same
    /// `Arc` for as long as it is the newest. `None` while there is no answer.
    fn newest(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>>;
}
