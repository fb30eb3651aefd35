//! Reads a data lake's files, on a local disk or in an object store. Nothing here writes.

mod buckets;
mod error;
mod location;
mod objects;
pub(crate) mod option_files;
mod parquet;
mod read;
mod s3;
mod scan;
mod table;
mod timeline;

pub(crate) use error::ReadError;
pub(crate) use location::Location;
pub(crate) use scan::TableScan;
pub(crate) use table::TableFiles;
