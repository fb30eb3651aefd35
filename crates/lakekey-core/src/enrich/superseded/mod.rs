//! Finds the dead letters that a replay must skip, because a newer event for the same row was
//! delivered.

mod event;
mod filter;
mod rival;

pub use event::{Event, EventKind, Identity, LogPosition, identity};
pub use filter::SupersededFilter;
