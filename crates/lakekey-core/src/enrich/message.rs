//! What the enricher is given: a Kafka message, and a way to look up its schema.

use std::sync::Arc;

use super::rejection::Rejection;
use crate::avro::Schema;
use crate::framing::{Headers, Part, SchemaRef};
use crate::table::Origin;

/// A Kafka record, borrowed from whoever read it.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    /// For a replayed dead letter, the position of the original record.
    pub origin: Origin<'a>,
    pub key: Option<&'a [u8]>,
    /// `None` is a tombstone, which differs from an empty value.
    pub value: Option<&'a [u8]>,
    pub timestamp_ms: Option<i64>,
    pub headers: &'a dyn Headers,
}

/// A schema that a message names. The same id can mean another schema in another topic.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NamedSchema<'a> {
    pub id: SchemaRef,
    pub topic: &'a str,
    pub part: Part,
}

/// A value's schema id, and whether it came in a header or in the value's prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SchemaPlace {
    pub id: SchemaRef,
    pub is_in_header: bool,
}

/// The result of a lookup that a record may have to wait for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lookup<T> {
    Ready(T),
    /// No answer yet, perhaps because of an outage. Ask again.
    Pending,
    /// The lookup has failed for good, and the record becomes a dead letter.
    Rejected(Rejection),
}

/// Looks up schemas. No call blocks for more than a moment.
pub trait Schemas {
    fn lookup(&self, schema: NamedSchema<'_>) -> Lookup<Arc<Schema>>;

    /// The newest schema of a topic's values, fetched no earlier than `writer` was. It is the same
    /// `Arc` for as long as it is the newest. `None` while there is no answer.
    fn newest(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>>;

    /// The id of the newest schema of a topic's values.
    fn latest_id(&self, _topic: &str) -> Lookup<SchemaRef> {
        Lookup::Pending
    }
}
