//! Which offsets may be committed, and where to read again after a failure. A pure state machine.
//!
//! One input partition feeds many output partitions, so acknowledgements come in any order. The
//! ledger has an entry for each write, in the order read. A record is finished when all of its
//! writes are acknowledged, and a partition's offset moves only over a finished prefix.

mod commits;
mod entries;
mod partitions;
mod rewind;
mod state;
#[cfg(test)]
mod tests;
mod writes;

pub(crate) use commits::Progress;
pub(crate) use entries::{Ledger, Slot};
pub(crate) use rewind::Rewind;
pub(crate) use state::{PartitionState, Position, ReaderNotes, RetryState, TrackingNotes};
pub(crate) use writes::{Write, WriteId};
