//! A Kafka stream enricher that attaches Apache Hudi's record key and partition path to Avro and
//! JSON events.

mod aws;
mod cli;
mod config;
mod contract;
mod demo;
mod error;
mod halt;
mod inspect;
mod kafka;
mod lake;
mod parallel;
mod pipeline;
mod prefetch;
mod registry;
mod runtime;
mod scan;
mod state;
mod telemetry;
mod time;

pub use cli::main_with;
pub use lakekey_core::hudi::{Extensions, KeyGenerator, Record};
pub use lakekey_core::value::Value;
