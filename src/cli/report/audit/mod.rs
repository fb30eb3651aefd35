//! Audit reports as text. Any text from a record must go through `printable`.

mod faults;
mod records;
mod release;
mod sections;
mod table;

pub(crate) use records::RecordsText;
pub(crate) use table::TableText;
