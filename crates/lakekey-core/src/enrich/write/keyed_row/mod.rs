//! Keyed rows: a record's row, with its record key, partition path and offset as leading fields.

mod cutter;
mod schema;
#[cfg(test)]
mod tests;

pub(crate) use cutter::{CutterBuffers, RowCutter};
pub use schema::KeyedForm;
