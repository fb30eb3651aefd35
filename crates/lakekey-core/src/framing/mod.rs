//! How a Kafka message names the schema of its Avro datum, with one file for each kind of registry.

mod apicurio;
mod confluent;
mod dispatch;
mod error;
mod frame;
mod glue;
mod schema_ref;
#[cfg(test)]
mod tests;

pub use apicurio::{Apicurio, IdBytes, UseId};
pub use dispatch::Framing;
pub use error::FrameError;
pub use frame::{Body, Frame, Framed, Headers, Part};
pub use schema_ref::SchemaRef;
