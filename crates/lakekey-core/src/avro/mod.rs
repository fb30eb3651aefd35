//! Reads chosen fields straight from Avro bytes.
//!
//! [`Schema::parse`] reads the writer's schema. A [`Plan`], compiled once per schema, walks each
//! datum and records where the requested fields are.

mod annotations;
mod blank;
mod bounds;
mod column_type;
mod columns;
mod compile;
mod edit;
mod encryption;
mod example;
pub mod files;
mod flatten;
mod from_json;
mod names;
mod parse;
pub(crate) mod placeholder;
mod plan;
mod read;
mod resolution;
pub(crate) mod schema;
mod sql;
mod unsupported;
pub mod wire;

#[cfg(test)]
mod tests;

pub(crate) use bounds::MAX_PRECISION;
pub(crate) use columns::TimeType;
pub(crate) use edit::{Edit, NewValue};
pub use encryption::Encryption;
pub use flatten::{Derived, References};
pub(crate) use flatten::{Outline, flatten};
pub(crate) use from_json::encode_value;
pub use parse::MAX_SCHEMA_BYTES;
pub use plan::Plan;
pub(crate) use read::Row;
pub use read::Scratch;
pub(crate) use resolution::{Resolution, ResolutionScratch};
pub use schema::Schema;
pub(crate) use sql::Retyping;
pub(crate) use unsupported::UnsupportedType;
