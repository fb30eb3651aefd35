//! A worker's state for the keys of its input partitions.
//!
//! A record's change goes into a journal, where the next records find it. It is sent to the state
//! topic only once the record's writes are acknowledged, and the record's offset is committed only
//! once the change is. ARCHITECTURE.md says why that order keeps the table right.

mod activation;
mod journal;
mod keys;
mod lookup;
mod partitions;
mod saving;

pub(crate) use lookup::{Lookups, Obstacle};
pub(crate) use partitions::Tracker;
