//! The binary against librdkafka's mock cluster, which needs nothing installed.

mod bad_records;
mod changes;
mod command_line;
mod enriching;
mod fleets;
mod keyed_rows;
mod outages;
mod reader_schema;
mod registries;
mod side_channels;
#[path = "../support/mod.rs"]
mod support;
mod unreadable;
