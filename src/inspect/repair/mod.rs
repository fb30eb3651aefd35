//! Turns the differences between a table and its source into the changes that mend the table.
//!
//! lakekey never writes to the table. The changes go to the output as events, or into a file for
//! Spark.

mod events;
mod files;
mod fix;
mod plan;
mod rows;
mod send;

pub(crate) use plan::{Plan, Summary};
pub(crate) use send::Sent;
