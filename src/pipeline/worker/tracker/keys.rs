//! The keys of one input partition whose state is restored.

use std::time::{Duration, Instant};

use lakekey_core::enrich::KeyState;

use super::journal::{Change, Journal};
use crate::state::{KeyStore, Marker, Scope, StoreError, TopicPosition};
use crate::time::Moment;

/// How many keys one step of a sweep looks at.
const SWEEP_STEP: usize = 1000;

pub(super) struct PartitionKeys {
    pub store: Box<dyn KeyStore>,
    /// The Kafka key of the partition's marker.
    pub name: String,
    pub state_partition: u32,
    /// The latest marker that was sent, or what the first one starts from.
    pub marker: Marker,
    /// Whether the state topic lacks a marker that the group's offset could rely on.
    pub owes_marker: bool,
    pub journal: Journal,
    /// The batch that is on its way to the state topic.
    pub batch: Option<Batch>,
    pub batched_at: Instant,
    /// What the state topic has acknowledged, and the local store lacks.
    pub saved: Vec<Change>,
    pub saved_position: Option<TopicPosition>,
    /// Changes that forget expired keys, for the next batch.
    pub expired: Vec<Change>,
    sweep: Sweep,
}

pub(super) struct Batch {
    pub changes: Vec<Change>,
    /// How many of them are sent.
    pub sent: usize,
    /// The offset of the first record that it has a change of.
    pub first_offset: Option<i64>,
    /// `None` in a replay, which leaves the marker as it is.
    pub marker: Option<Marker>,
    pub has_sent_marker: bool,
    /// The token of its latest write.
    pub token: Option<usize>,
}

/// The search for deleted keys whose time is over.
enum Sweep {
    Due(Instant),
    /// Holds the last key that was looked at.
    Running(Vec<u8>),
}

impl PartitionKeys {
    pub(super) fn new(
        store: Box<dyn KeyStore>,
        scope: &Scope,
        state_partition: u32,
        marker: Marker,
        now: Instant,
    ) -> Self {
        Self {
            store,
            name: scope.name(),
            state_partition,
            marker,
            owes_marker: false,
            journal: Journal::default(),
            batch: None,
            batched_at: now,
            saved: Vec::new(),
            saved_position: None,
            expired: Vec::new(),
            sweep: Sweep::Due(now),
        }
    }

    /// Copies a key's state to `state`, and returns whether it has one.
    #[inline]
    pub(super) fn get(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError> {
        match self.journal.get(key) {
            None => self.store.get(key, state),
            Some(newer) => {
                state.clear();
                state.extend_from_slice(newer.unwrap_or_default());
                Ok(newer.is_some())
            }
        }
    }

    /// The offset of the first record whose change the state topic lacks.
    pub(super) fn unsaved_from(&self) -> Option<i64> {
        let in_batch = self.batch.as_ref().and_then(|batch| batch.first_offset);
        in_batch.or(self.journal.first_unsent())
    }

    /// Hands the saved changes to the local store.
    pub(super) fn apply(&mut self) -> Result<(), StoreError> {
        if self.saved.is_empty() && self.saved_position.is_none() {
            return Ok(());
        }
        let saved = self.journal.coalesce(std::mem::take(&mut self.saved));
        let changes = Vec::from_iter(saved.iter().map(Change::parts));
        self.store.apply(&changes, self.saved_position.take())?;
        self.journal.release(&saved);
        Ok(())
    }

    /// Takes a sweep one step further, if one is due. Returns whether it did.
    pub(super) fn sweep(&mut self, lifetime: Duration, now: Moment) -> Result<bool, StoreError> {
        let after = match &self.sweep {
            Sweep::Due(at) if now.instant < *at => return Ok(false),
            Sweep::Due(_) => &[][..],
            Sweep::Running(after) => after,
        };
        let lifetime_ms = i64::try_from(lifetime.as_millis()).unwrap_or(i64::MAX);
        let mut keys = Vec::new();
        let last = self.store.scan(after, SWEEP_STEP, &mut |key, state| {
            // A state with a path left knows of a row that no delete has reached.
            let state = KeyState::decode(state).filter(|state| state.paths().next().is_none());
            let deleted_at_ms = state.and_then(|state| state.deleted_at_ms());
            if deleted_at_ms.is_some_and(|ms| now.unix_ms - ms > lifetime_ms) {
                keys.push(key.to_vec());
            }
        })?;
        for key in keys {
            // The seed would take the place of the state, and it still has the row.
            if !self.store.seeded(&key, &mut Vec::new())? {
                self.expired.extend(self.journal.forget(&key));
            }
        }
        let pause = (lifetime / 8).min(Duration::from_secs(24 * 3600));
        self.sweep = last.map_or(Sweep::Due(now.instant + pause), Sweep::Running);
        Ok(true)
    }
}
