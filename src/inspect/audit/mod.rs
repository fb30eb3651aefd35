//! Reports what the settings would do to files or topics, and how they fit a table's rows.

mod records;
mod table;

pub(crate) use records::RecordAudit;
pub(super) use table::open_table;
pub(crate) use table::table;
