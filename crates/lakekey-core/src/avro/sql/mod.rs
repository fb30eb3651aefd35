//! Gives a row's columns the types that are good to query: dates, timestamps in microseconds, and
//! decimals of one precision.

mod conversion;
mod retyping;

pub(crate) use retyping::{RetypedColumn, Retyping};
