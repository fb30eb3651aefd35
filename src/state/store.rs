//! A partition's state as a worker sees it. Both the local store and the simulation's implement
//! these traits.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::record::{Marker, Scope};
use crate::error::Error;
use crate::telemetry::health::Outage;

/// The local store has failed. It is rebuilt by the next restore.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct StoreError(pub String);

/// A record key, and its new state or `None` to forget it.
pub(crate) type StateChange<'a> = (&'a [u8], Option<&'a [u8]>);

/// How much of the state topic a local copy has.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TopicPosition {
    /// The offset after the marker.
    pub offset: i64,
    pub marker: Marker,
}

/// The local copy of one partition's state. It holds only what the state topic holds.
pub(crate) trait KeyStore: Send {
    /// Copies a key's state to `state`, and returns whether it has one.
    fn get(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError>;

    /// Like [`Self::get`], for the seed that all partitions of the input share.
    fn seeded(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError>;

    /// Another partition of the input whose local copy has the key.
    fn other_partition(&self, key: &[u8]) -> Result<Option<i32>, StoreError>;

    /// Takes changes that the state topic has for good.
    fn apply(
        &mut self,
        changes: &[StateChange<'_>],
        position: Option<TopicPosition>,
    ) -> Result<(), StoreError>;

    /// Visits up to `limit` keys above `after` in order, and returns the last if there may be more.
    fn scan(
        &self,
        after: &[u8],
        limit: usize,
        visit: &mut dyn FnMut(&[u8], &[u8]),
    ) -> Result<Option<Vec<u8>>, StoreError>;
}

/// A partition whose local copy has caught up with the state topic.
pub(crate) struct Restored {
    pub store: Box<dyn KeyStore>,
    /// The partition of the state topic that holds it.
    pub state_partition: u32,
    /// `None` if the state topic has no whole state of the partition.
    pub marker: Option<Marker>,
    /// What a first marker says of the state topic and of the seed.
    pub first_marker: Marker,
    /// Whether the seed has the table's rows.
    pub has_table: bool,
    /// The oldest offset that the input partition still has.
    pub input_start: i64,
}

#[derive(Default)]
pub(crate) enum RestoreStatus {
    #[default]
    Running,
    /// The latest attempt has failed, and there will be another.
    Stalled(Outage),
    Failed(Error),
    Done(Restored),
}

/// Follows one restore, which ends when the ticket is dropped.
pub(crate) type Ticket = Arc<Mutex<RestoreStatus>>;

/// Restores partitions in the background.
pub(crate) trait Restore {
    fn start(&self, scope: Scope, ticket: Weak<Mutex<RestoreStatus>>);
}
