//! What the enricher is given: a Kafka message, and a way to look up its schema.

use std::ffi::CStr;
use std::sync::Arc;

use super::Rejection;
use crate::avro::Schema;
use crate::framing::SchemaRef;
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

/// The headers of a message.
pub trait Headers {
    /// The last header of that name, unless its value is null.
    fn last(&self, name: &CStr) -> Option<&[u8]>;
}

impl<N: AsRef<CStr>, V: AsRef<[u8]>> Headers for Vec<(N, V)> {
    fn last(&self, name: &CStr) -> Option<&[u8]> {
        let (_, value) = self.iter().rfind(|(known, _)| known.as_ref() == name)?;
        Some(value.as_ref())
    }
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
    fn lookup(&self, id: SchemaRef) -> Lookup<Arc<Schema>>;

    /// The newest schema of a topic's values, as of a time when `writer` was known. It is the same
    /// `Arc` for as long as it is the newest. `None` while there is no answer.
    fn newest(&self, topic: &str, writer: SchemaRef) -> Option<Arc<Schema>>;
}
