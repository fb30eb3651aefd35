//! An audit of a table's stored rows: whether the settings reproduce their keys and paths, whether
//! the rows show signs of harm, and whether they equal their source.

mod audit;
mod cause;
mod census;
mod copies;
mod digest;
mod duplicates;
mod findings;
pub mod report;
pub mod source;

pub use audit::TableAudit;
pub use copies::{CopyColumns, SliceNames, StoredCopy};
