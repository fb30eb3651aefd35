//! An audit of a table's stored rows: whether the settings reproduce their keys and paths, and
//! whether the rows show signs of harm.

mod audit;
mod cause;
mod census;
mod findings;
pub mod report;

pub use audit::TableAudit;
