//! Compares a table with what its input topic says that it should hold.
//!
//! The stored rows and the events are encoded, and grouped by record key outside this crate. A first
//! pass over the keys learns how far the writer has come, and a second one judges them.

mod census;
mod columns;
mod event;
mod history;
mod judge;
mod lag;
mod remedy;
#[cfg(test)]
mod tests;

pub use census::SourceCensus;
pub use columns::SourceColumns;
pub use event::{EventKind, SourceEvent};
pub use history::{Feed, KeyHistory};
pub use judge::{Judge, RowVerdict, Standing};
pub use lag::{InputProgress, WriterLag};
pub use remedy::{Channel, Obstacle, Remedy, Survivor};
