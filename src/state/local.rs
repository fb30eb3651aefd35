//! The local copy of one partition's state, or of a seed: a range of keys in the [`StateFolder`].
//!
//! Every key starts with its range's number. Range 0 has each range's [`Header`] under its name.

use std::cell::RefCell;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::folder::{StateFolder, Tables};
use super::record::Marker;
use super::store::{KeyStore, StateChange, StoreError, TopicPosition};
use crate::kafka::TopicId;
use crate::time::now_ms;

const HEADERS: u32 = 0;
const REMOVAL_BATCH: usize = 10_000;
/// In a seed, each state follows this many bytes that say where it came from.
pub(super) const RANK_BYTES: usize = 8;

/// What a range is a copy of. It is written in one batch with the keys, so the two always agree.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Header {
    number: u32,
    pub source: Option<Source>,
    /// The next offset of the state topic to read. For a seed, how many records it was made of.
    pub offset: i64,
    pub marker: Option<Marker>,
    pub written_at_ms: i64,
}

/// One partition of one state topic, or for a seed whatever it was made of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Source {
    pub topic_id: Option<TopicId>,
    pub description: String,
}

#[derive(Clone)]
pub(super) struct Range {
    folder: Arc<StateFolder>,
    epoch: u64,
    name: String,
    pub header: Header,
}

fn key_in(number: u32, key: &[u8]) -> SmallVec<[u8; 96]> {
    let mut whole = SmallVec::from_slice(&number.to_be_bytes());
    whole.extend_from_slice(key);
    whole
}

fn headers(tables: &Tables, prefix: &str) -> fjall::Result<Vec<(String, Header)>> {
    let mut found = Vec::new();
    for guard in tables.keys.prefix(key_in(HEADERS, prefix.as_bytes())) {
        let (key, value) = guard.into_inner()?;
        let header = serde_json::from_slice(&value).map_err(|_| fjall::Error::Unrecoverable)?;
        found.push((String::from_utf8_lossy(&key[4..]).into_owned(), header));
    }
    Ok(found)
}

impl Range {
    /// Opens the range of this name, which is empty if it is new.
    pub(super) fn open(folder: &Arc<StateFolder>, name: String) -> Result<Self, StoreError> {
        static NUMBERING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());

        let epoch = folder.open()?;
        let _alone = NUMBERING.lock();
        let all = folder.with(epoch, |tables| headers(tables, ""))?;
        let highest = all.iter().map(|(_, header)| header.number).max();
        let known = all.into_iter().find(|(other, _)| *other == name);
        let is_new = known.is_none();
        let new = Header {
            number: highest.unwrap_or(HEADERS) + 1,
            ..Header::default()
        };
        let mut range = Self {
            folder: folder.clone(),
            epoch,
            name,
            header: known.map_or(new, |(_, header)| header),
        };
        if is_new {
            range.write(&[])?;
        }
        Ok(range)
    }

    /// Whether the database has stayed open since this range was.
    pub(super) fn is_open(&self) -> bool {
        self.folder.with(self.epoch, |_| Ok(())).is_ok()
    }

    /// Removes every key. The range is a copy of nothing until its header gets a source.
    pub(super) fn clear(&mut self) -> Result<(), StoreError> {
        self.header = Header {
            number: self.header.number,
            ..Header::default()
        };
        self.write(&[])?;
        let mut after = Some(Vec::new());
        while let Some(last) = after {
            let mut keys = Vec::new();
            after = self.scan(&last, REMOVAL_BATCH, &mut |key, _| keys.push(key.to_vec()))?;
            self.write(&Vec::from_iter(keys.iter().map(|key| (&key[..], None))))?;
        }
        Ok(())
    }

    /// Writes changes of distinct keys, and the header as it stands.
    pub(super) fn write(&mut self, changes: &[StateChange<'_>]) -> Result<(), StoreError> {
        self.header.written_at_ms = now_ms();
        let header = serde_json::to_vec(&self.header).expect("numbers and text always serialise");
        // Keys in order meet the same nodes of the memtable, which are then in the CPU's cache.
        let mut changes = changes.to_vec();
        changes.sort_unstable_by_key(|(key, _)| *key);
        self.folder.with(self.epoch, |Tables { keys, database }| {
            let mut batch = database.batch();
            for (key, state) in changes {
                let key = key_in(self.header.number, key);
                match state {
                    Some(state) => batch.insert(keys, &key[..], state),
                    None => batch.remove(keys, &key[..]),
                }
            }
            batch.insert(keys, &key_in(HEADERS, self.name.as_bytes())[..], header);
            batch.commit()
        })
    }

    #[inline]
    pub(super) fn get(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError> {
        let key = key_in(self.header.number, key);
        let found = self.folder.with(self.epoch, |t| t.keys.get(&key[..]))?;
        state.clear();
        state.extend_from_slice(found.as_deref().unwrap_or_default());
        Ok(found.is_some())
    }

    fn scan(
        &self,
        after: &[u8],
        limit: usize,
        visit: &mut dyn FnMut(&[u8], &[u8]),
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let number = self.header.number;
        let first = Bound::Excluded(key_in(number, after).to_vec());
        let end = Bound::Excluded(key_in(number + 1, &[]).to_vec());
        self.folder.with(self.epoch, |tables| {
            for (count, guard) in (1..).zip(tables.keys.range((first, end))) {
                let (key, state) = guard.into_inner()?;
                visit(&key[4..], &state);
                if count == limit {
                    return Ok(Some(key[4..].to_vec()));
                }
            }
            Ok(None)
        })
    }

    /// The partition and the range's number of each other range whose name differs only in its
    /// last part, and that is a copy from the same state topic.
    fn siblings(&self) -> Result<Vec<(i32, u32)>, StoreError> {
        let prefix = &self.name[..=self.name.rfind('/').unwrap_or(0)];
        let all = self.folder.with(self.epoch, |t| headers(t, prefix))?;
        let topic_id = |header: &Header| header.source.as_ref().map(|s| s.topic_id.clone());
        let sibling = |(name, header): (String, Header)| {
            let is_other = name != self.name && topic_id(&header) == topic_id(&self.header);
            let partition = name[prefix.len()..].parse().ok().filter(|_| is_other)?;
            Some((partition, header.number))
        };
        Ok(all.into_iter().filter_map(sibling).collect())
    }
}

/// Counts the restores of a pipeline, so that a store can tell when it has been overtaken.
#[derive(Default)]
pub(super) struct Restores {
    pub of_partition: Arc<AtomicU64>,
    pub of_pipeline: Arc<AtomicU64>,
}

/// The [`KeyStore`] of a real worker.
pub(super) struct LocalStore {
    own: Range,
    seed: Option<Range>,
    restores: Restores,
    /// The partition's count of restores when this store was made.
    restore: u64,
    /// The other partitions' ranges, and the pipeline's count of restores when they were listed.
    siblings: RefCell<(u64, Vec<(i32, u32)>)>,
}

impl LocalStore {
    pub(super) fn new(own: Range, seed: Option<Range>, restores: Restores) -> Self {
        Self {
            own,
            seed,
            restore: restores.of_partition.load(Ordering::SeqCst),
            restores,
            siblings: Default::default(),
        }
    }
}

impl KeyStore for LocalStore {
    fn get(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError> {
        self.own.get(key, state)
    }

    fn seeded(&self, key: &[u8], state: &mut Vec<u8>) -> Result<bool, StoreError> {
        let Some(seed) = &self.seed else {
            return Ok(false);
        };
        let is_found = seed.get(key, state)?;
        state.drain(..state.len().min(RANK_BYTES));
        Ok(is_found)
    }

    fn other_partition(&self, key: &[u8]) -> Result<Option<i32>, StoreError> {
        let restores = self.restores.of_pipeline.load(Ordering::SeqCst);
        let mut siblings = self.siblings.borrow_mut();
        if siblings.0 != restores {
            *siblings = (restores, self.own.siblings()?);
        }
        self.own.folder.with(self.own.epoch, |tables| {
            for (partition, number) in &siblings.1 {
                if tables.keys.contains_key(&key_in(*number, key)[..])? {
                    return Ok(Some(*partition));
                }
            }
            Ok(None)
        })
    }

    fn apply(
        &mut self,
        changes: &[StateChange<'_>],
        position: Option<TopicPosition>,
    ) -> Result<(), StoreError> {
        // A worker can learn late that another worker of this process has taken its partition.
        if self.restores.of_partition.load(Ordering::SeqCst) != self.restore {
            return Err(StoreError("another worker has taken the partition".into()));
        }
        if let Some(TopicPosition { offset, marker }) = position {
            self.own.header.offset = offset.max(self.own.header.offset);
            self.own.header.marker = Some(marker);
        }
        self.own.write(changes)
    }

    fn scan(
        &self,
        after: &[u8],
        limit: usize,
        visit: &mut dyn FnMut(&[u8], &[u8]),
    ) -> Result<Option<Vec<u8>>, StoreError> {
        self.own.scan(after, limit, visit)
    }
}
