//! How a Kafka message names the schema of its Avro datum. One file for each wire format.

mod confluent;

use std::fmt;

pub(crate) use confluent::KEY_SCHEMA_ID_HEADER;
pub use confluent::{Frame, FrameError, Registered, SCHEMA_ID_HEADER, unframe};

/// How a message names its writer's schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SchemaRef {
    Id(u32),
    Guid([u8; 16]),
}

impl fmt::Display for SchemaRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "{id}"),
            Self::Guid(bytes) => write!(f, "{}", uuid::Uuid::from_bytes(*bytes)),
        }
    }
}
