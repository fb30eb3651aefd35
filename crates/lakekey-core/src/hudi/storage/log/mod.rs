//! Hudi's log files, which hold the updates and deletes of a merge-on-read table.

mod avro_block;
mod blocks;
mod deletes;
mod error;
mod selection;

pub use avro_block::AvroBlocks;
pub use blocks::{Block, BlockKind, LogIndex};
pub use deletes::{Delete, read_deletes};
pub use error::LogError;
pub use selection::live_blocks;
