//! Rows that a table holds, whichever file format they came from.

pub(crate) mod packed;
mod rows;
mod sample;

pub use rows::{Column, ColumnName, Rows};
pub(crate) use rows::{Row, found};
pub use sample::Sample;
