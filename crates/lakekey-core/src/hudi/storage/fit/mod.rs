//! Finds the settings under which Hudi gives a table's stored rows the keys and paths that they have.

mod candidates;
mod change;
mod proposal;
mod search;
mod zones;

pub(crate) use change::SettingsChange;
pub use proposal::{Proposal, columns_named_by};
pub(crate) use search::{FittedSettings, SettingsSearch};
