//! Finds and caches the schemas of input records.

mod by_id;
mod latest;
mod store;

pub(super) use by_id::SchemasById;
pub(crate) use latest::no_reader_schema;
pub(super) use latest::{LatestSchemas, fetch_latest};
