//! Compares each new schema with those that the table was written with before.
//!
//! A registry's compatibility rules look at Avro's types alone. They accept a time that changes its
//! unit, a key that changes its text and a column that changes its name, all of which harm a table.

mod columns;
mod history;
#[cfg(test)]
mod tests;

pub use columns::RowColumns;
pub use history::ColumnHistory;
