//! A copy-on-write table with a per-partition index, and a writer that merges batches as Hudi does.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use lakekey_core::avro::wire;

/// A record of the output, as the writer decodes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    pub key: String,
    pub path: String,
    pub is_delete: bool,
    pub version: i64,
}

impl Row {
    pub fn encode(&self, schema_id: u32) -> Vec<u8> {
        let mut value = [&[0], &schema_id.to_be_bytes()[..]].concat();
        wire::put_sized(&mut value, self.key.as_bytes());
        wire::put_sized(&mut value, self.path.as_bytes());
        value.push(self.is_delete.into());
        wire::put_long(&mut value, self.version);
        value
    }

    pub fn decode(value: &[u8]) -> Option<Self> {
        fn text(bytes: &[u8]) -> Option<(String, &[u8])> {
            let (text, rest) = bytes[1..].split_at_checked(usize::from(bytes[0] / 2))?;
            Some((String::from_utf8_lossy(text).into(), rest))
        }
        let (key, rest) = text(value.get(5..)?)?;
        let (path, rest) = text(rest)?;
        let digits = rest[1..].iter().rev();
        let zigzag = digits.fold(0, |sum, byte| sum << 7 | i64::from(byte & 0x7f));
        Some(Self {
            key,
            path,
            is_delete: rest[0] == 1,
            version: zigzag / 2,
        })
    }
}

#[derive(Default)]
pub struct Table {
    /// Whether the greater version wins. Otherwise the later one does.
    pub is_ordered: bool,
    /// What the writer has yet to read, by output topic and partition.
    unread: BTreeMap<(String, u32), VecDeque<Row>>,
    /// The version of each row, by key and path. A deleted row leaves no trace.
    rows: BTreeMap<(String, String), i64>,
    /// The keys that a write has reached after one of a later owner or producer. No client can
    /// prevent that under at-least-once, so they are not checked.
    pub overtaken: BTreeSet<String>,
}

impl Table {
    pub fn offer(&mut self, topic: &str, partition: u32, row: Row) {
        let unread = self.unread.entry((topic.into(), partition)).or_default();
        unread.push_back(row);
    }

    /// Commits one batch, which takes `count(unread)` records of each partition.
    pub fn commit(&mut self, mut count: impl FnMut(usize) -> usize) {
        let loses = |new: i64, old: i64| self.is_ordered && new < old;
        let mut batch = BTreeMap::<_, Row>::new();
        for unread in self.unread.values_mut() {
            for row in unread.drain(..count(unread.len())) {
                let place = (row.key.clone(), row.path.clone());
                if batch
                    .get(&place)
                    .is_none_or(|old| !loses(row.version, old.version))
                {
                    batch.insert(place, row);
                }
            }
        }
        for (place, row) in batch {
            match self.rows.get(&place) {
                Some(old) if loses(row.version, *old) => {}
                _ if row.is_delete => drop(self.rows.remove(&place)),
                _ => drop(self.rows.insert(place, row.version)),
            }
        }
    }

    /// The path and the version of each of a key's rows.
    pub fn rows_of(&self, key: &str) -> Vec<(&str, i64)> {
        let own = self.rows.iter().filter(|((other, _), _)| other == key);
        own.map(|((_, path), version)| (&**path, *version))
            .collect()
    }
}
