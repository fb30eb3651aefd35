//! What lakekey makes of a record: Hudi's key and path, a verdict and a route.
//!
//! This crate has no Kafka client, network, file or clock. It serves the `lakekey` crate, whose
//! re-exports are the stable interface; anything else here may change in any release.

pub mod audit;
pub mod avro;
pub mod convert;
pub mod enrich;
pub mod framing;
pub mod hudi;
pub mod java;
pub mod json;
pub mod route;
pub mod table;
pub mod text;
pub mod value;
