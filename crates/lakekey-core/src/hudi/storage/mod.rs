//! What a table has stored: its live files, the rows that they merge to, and whether those rows'
//! keys match the settings.

mod file_names;
pub(super) mod fit;
pub mod log;
mod log_merge;
pub(super) mod recompute;
pub mod slices;
pub mod snapshot;
mod snapshot_merge;
pub mod timeline;

pub use log_merge::LogMerge;
