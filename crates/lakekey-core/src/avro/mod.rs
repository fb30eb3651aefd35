//! Reads chosen fields straight from Avro bytes.
//!
//! [`Schema::parse`] reads the writer's schema, and a [`Plan`], compiled once per schema, walks
//! each datum and notes where the wanted fields lie.

mod column_type;
mod columns;
mod compile;
mod encryption;
mod example;
pub mod files;
mod flatten;
pub mod json;
mod parse;
mod plan;
mod read;
mod resolution;
pub(crate) mod schema;
mod shapes;
pub mod wire;

#[cfg(test)]
mod tests;

pub(crate) use columns::TimeType;
pub use encryption::Encryption;
pub use flatten::{Derived, References};
pub(crate) use flatten::{Outline, flatten};
pub use parse::MAX_SCHEMA_BYTES;
pub use plan::Plan;
pub(crate) use read::Row;
pub use read::Scratch;
pub(crate) use resolution::{Resolution, Resolved};
pub use schema::Schema;
pub(crate) use shapes::AwkwardColumns;
