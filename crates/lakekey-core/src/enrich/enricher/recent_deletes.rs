//! Remembers the latest deletes, to tell whether a tombstone follows a delete event.

use std::hash::Hasher;

use fnv::FnvHasher;

use crate::table::Origin;

/// Debezium writes a tombstone right after its delete, so a small cache is enough. If a delete is
/// evicted, its tombstone repeats the delete, which loses nothing.
const SLOTS: usize = 4096;

/// Identifies a key within one partition. It is stored with offsets, so it must not change.
pub fn key_hash(origin: Origin<'_>, key: &[u8]) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(origin.topic.as_bytes());
    hasher.write(&origin.partition.to_be_bytes());
    hasher.write(key);
    hasher.finish()
}

/// Deletes are looked up by Kafka key, or by record key if they have none. Entries hold offsets, so
/// that reading part of the log again gives the same answers.
#[derive(Default)]
pub(crate) struct RecentDeletes(Vec<Option<Delete>>);

#[derive(Clone, Copy)]
struct Delete {
    hash: u64,
    offset: i64,
    /// The offset of the first row that has had this key since.
    returned_at: i64,
}

impl RecentDeletes {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn note_delete(&mut self, hash: u64, offset: i64) {
        self.0.resize(SLOTS, None);
        self.0[hash as usize % SLOTS] = Some(Delete {
            hash,
            offset,
            returned_at: i64::MAX,
        });
    }

    #[inline]
    pub(crate) fn note_row(&mut self, origin: Origin<'_>, key: &[u8]) {
        if !self.is_empty()
            && let Some(delete) = self.find(origin, key).filter(|d| d.offset < origin.offset)
        {
            delete.returned_at = delete.returned_at.min(origin.offset);
        }
    }

    /// Whether the last event for `key` before the tombstone at `origin` was a delete.
    pub(crate) fn precedes(&mut self, origin: Origin<'_>, key: &[u8]) -> bool {
        self.find(origin, key)
            .is_some_and(|d| (d.offset..d.returned_at).contains(&origin.offset))
    }

    fn find(&mut self, origin: Origin<'_>, key: &[u8]) -> Option<&mut Delete> {
        let hash = key_hash(origin, key);
        let slot = self.0.get_mut(hash as usize % SLOTS)?;
        slot.as_mut().filter(|delete| delete.hash == hash)
    }
}
