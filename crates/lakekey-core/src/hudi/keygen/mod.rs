//! Hudi's key generators: field values in; record key, partition path and bucket out.

pub(super) mod bucket;
pub(super) mod error;
pub(super) mod extension;
pub(super) mod field_formatter;
mod java_regex;
pub(super) mod partition_path;
mod path_escapes;
pub(super) mod record_key;
pub(super) mod timestamp;
