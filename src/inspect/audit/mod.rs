//! Reports what the settings would do to files or topics, how they fit a table's rows, and how that
//! table differs from its source.

mod input;
mod records;
mod source;
mod spill;
mod table;

pub(super) use input::SourceInput;
pub(crate) use records::RecordAudit;
pub(super) use source::Comparison;
pub(crate) use source::{NO_TABLE, SourceAudit};
pub(super) use table::open_table;
pub(crate) use table::{rules_for_table, table};
