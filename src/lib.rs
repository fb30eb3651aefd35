//! A Kafka stream enricher that attaches Apache Hudi's record key and partition path to Avro events.

mod aws;
mod cli;
mod config;
mod error;
mod kafka;
mod pipeline;
mod prefetch;
mod registry;
mod store;
mod telemetry;
mod time;

pub use cli::main_with;
pub use lakekey_core::table::hudi::{Extensions, KeyGenerator, Record};
pub use lakekey_core::value::Value;
