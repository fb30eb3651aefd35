//! What an inspection needs from the program that runs it.

use indicatif::ProgressBar;
use lakekey_core::hudi::Extensions;
use tokio::runtime::Handle;

/// For the inspections that load the configuration themselves.
pub(crate) struct Context<'a> {
    pub extensions: &'a Extensions,
    pub runtime: &'a Handle,
    /// Makes the bar that counts a table's files. It is dropped when they have been read.
    pub table_progress: fn() -> ProgressBar,
}
