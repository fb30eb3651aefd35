//! How Spark, Flink and Hudi Streamer each select a key generator, convert a record for it, and
//! must be configured.

pub(super) mod capabilities;
mod context;
mod flink;
pub(super) mod flink_factory;
mod flink_keygen;
pub(super) mod limits;
pub(super) mod selection;
mod spark;
mod sql;
pub mod streamer_file;
mod unsupported;
pub(super) mod view;
pub mod writer_config;
