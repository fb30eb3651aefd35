//! The configuration file. `file.rs` declares its keys, `load.rs` reads it, and `views.rs` gives
//! each command the settings that it needs.

mod checksum;
mod de;
mod enrich;
mod expand;
mod explain;
mod extends;
mod file;
pub(crate) mod fleet;
pub(crate) mod flow;
mod load;
mod pasted_keys;
mod resolver;
mod sections;
mod start;
mod table;
#[cfg(test)]
mod tests;
mod tracking;
mod validate;
mod values;
mod views;

pub(crate) use load::ConfigFile;
pub(crate) use sections::{DeadLetterConfig, InputConfig, OutputConfig, transactional_id};
pub(crate) use start::Start;
pub(crate) use table::{TableConfig, TableSource};
pub(crate) use validate::STREAMER_AND_TRANSACTIONS;
pub(crate) use values::{Guarantee, MissingTopic, OnLostOffsets, duration};
pub(crate) use views::{PipelineConfig, PlannedOutput, TopicsConfig};
