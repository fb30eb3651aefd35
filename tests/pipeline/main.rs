//! The binary against librdkafka's mock cluster, which needs nothing installed.

mod apicurio;
mod bad_records;
mod changes;
mod command_line;
mod enriching;
mod fleets;
mod init;
mod json;
mod keyed_rows;
mod original_schemas;
mod outages;
mod reader_schema;
mod registries;
mod shared_keys;
mod side_channels;
mod sql_types;
#[path = "../support/mod.rs"]
mod support;
mod text_and_secrets;
mod tombstones;
mod unreadable;
mod writers;
