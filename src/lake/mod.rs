//! Reads a data lake's files, on a local disk or in an object store. Nothing here writes.

mod buckets;
mod error;
mod listing;
mod local;
mod location;
mod objects;
pub(crate) mod option_files;
mod parquet;
mod ranges;
mod read;
mod s3;
mod scan;
mod slice;
mod table;
mod timeline;
mod walk;

pub(crate) use error::ReadError;
pub(crate) use location::Location;
pub(crate) use scan::TableScan;
pub(crate) use table::TableFiles;

#[cfg(test)]
mod tests;
