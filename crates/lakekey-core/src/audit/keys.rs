//! Follows each record key, to find those seen under two paths, made from two sets of values, or
//! read from two partitions or topics.
//!
//! A key is kept as a 64-bit hash and 16 bytes about its first record. The chance that any two of
//! ten million keys share a hash is 3 in a million.

use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hasher};

use foldhash::HashMap;

use super::paths::PathCensus;
use super::position::{Inputs, Position};
use super::report::{Clash, EXAMPLES, KeyCounts, Sighting};
use crate::hudi::Index;
use crate::table::Keys;

/// Past this many keys, half of them are dropped by their hash, and again when needed.
pub(super) const MAX_KEYS: usize = 11_000_000;
/// The keys are spread over many hash tables, since a table needs three times its size while it
/// grows. At the limit each has 65,536 slots of 25 bytes, 313 MiB in all.
const TABLES: u64 = 200;
/// The values behind the first keys are kept as text, so that an example can show both sides.
const MAX_VALUE_TEXT_BYTES: usize = 2 << 20;

const MOVED: u32 = 1 << 31;
const COLLAPSED: u32 = 1 << 30;
const SCATTERED: u32 = 1 << 29;
const SHARED: u32 = 1 << 28;
const FLAGS: u32 = MOVED | COLLAPSED | SCATTERED | SHARED;

pub(super) struct KeyCensus {
    tables: Vec<HashMap<u64, FirstRecord>>,
    count: usize,
    limit: usize,
    /// A key is followed if its hash starts with this many zero bits.
    sample_bits: u32,
    values: HashMap<u64, Box<str>>,
    value_text_bytes: usize,
    moved: Vec<Clash>,
    collapsed: Vec<Clash>,
    scattered: Vec<Clash>,
    shared: Vec<Clash>,
    index: Index,
    /// Whether a row's events must all come from one input.
    pub is_ordered_by_offset: bool,
}

struct FirstRecord {
    position: Position,
    /// The low bits are the hash of the path, and the high ones are [`FLAGS`].
    path: u32,
    values: u32,
}

/// Unseeded, so that two audits of the same records sample the same keys.
pub(super) fn hash(text: impl AsRef<[u8]>) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_ref());
    hasher.finish()
}

fn path_hash(path: &str) -> u32 {
    hash(path) as u32 & !FLAGS
}

impl KeyCensus {
    pub(super) fn new(limit: usize, index: Index) -> Self {
        Self {
            tables: (0..TABLES).map(|_| HashMap::default()).collect(),
            count: 0,
            limit,
            sample_bits: 0,
            values: HashMap::default(),
            value_text_bytes: 0,
            moved: Vec::new(),
            collapsed: Vec::new(),
            scattered: Vec::new(),
            shared: Vec::new(),
            index,
            is_ordered_by_offset: false,
        }
    }

    /// `values` describes the fields that the key was made from.
    pub(super) fn note(
        &mut self,
        keys: &Keys,
        values: &str,
        position: Position,
        paths: &PathCensus,
        inputs: &Inputs,
    ) {
        let key = hash(&keys.record_key);
        if key.leading_zeros() < self.sample_bits {
            return;
        }
        let this = FirstRecord {
            position,
            path: path_hash(&keys.partition_path),
            values: hash(values) as u32,
        };
        let table = &mut self.tables[(key % TABLES) as usize];
        let Some(first) = table.get_mut(&key) else {
            table.insert(key, this);
            return self.count_new(key, values);
        };

        let first_position = first.position;
        let clash = |earlier: Option<&str>, later: &str| Clash {
            record_key: keys.record_key.clone(),
            first: Sighting {
                position: inputs.describe(first_position),
                value: earlier.map(str::to_owned),
            },
            second: Sighting {
                position: inputs.describe(position),
                value: Some(later.to_owned()),
            },
        };
        if first.path & MOVED == 0 && first.path & !FLAGS != this.path {
            first.path |= MOVED;
            if self.moved.len() < EXAMPLES {
                let earlier = paths
                    .paths()
                    .find(|path| path_hash(path) == first.path & !FLAGS);
                self.moved.push(clash(earlier, &keys.partition_path));
            }
        }
        let is_same_row =
            matches!(self.index, Index::Global { .. }) || first.path & !FLAGS == this.path;
        if self.is_ordered_by_offset
            && is_same_row
            && first.path & SCATTERED == 0
            && !position.shares_input_with(first_position)
        {
            first.path |= SCATTERED;
            if self.scattered.len() < EXAMPLES {
                let earlier = self.values.get(&key).map(|text| &**text);
                self.scattered.push(clash(earlier, values));
            }
        }
        if first.path & SHARED == 0 && inputs.are_in_two_topics(position, first_position) {
            first.path |= SHARED;
            if self.shared.len() < EXAMPLES {
                let earlier = self.values.get(&key).map(|text| &**text);
                self.shared.push(clash(earlier, values));
            }
        }
        if first.path & COLLAPSED == 0 && first.values != this.values {
            first.path |= COLLAPSED;
            if self.collapsed.len() < EXAMPLES {
                self.collapsed
                    .push(clash(self.values.get(&key).map(|text| &**text), values));
            }
        }
    }

    /// Adds the hashes of consecutive keys that share a path, starting at `first`. Returns the
    /// indexes of those seen before, which the caller must pass to [`Self::note`].
    pub(super) fn note_new(&mut self, keys: &[u64], path: &str, first: Position) -> Vec<usize> {
        let path = path_hash(path);
        let values = hash("") as u32;
        let mut known = Vec::new();
        // The loop does nothing else, so that its cache misses overlap.
        for (number, &key) in keys.iter().enumerate() {
            if key.leading_zeros() < self.sample_bits {
                continue;
            }
            match self.tables[(key % TABLES) as usize].entry(key) {
                Entry::Occupied(_) => known.push(number),
                Entry::Vacant(entry) => {
                    let position = first.plus(number as u64);
                    entry.insert(FirstRecord {
                        position,
                        path,
                        values,
                    });
                    self.count += 1;
                }
            }
        }
        self.keep_to_limit();
        known
    }

    fn count_new(&mut self, key: u64, values: &str) {
        if self.value_text_bytes < MAX_VALUE_TEXT_BYTES {
            self.value_text_bytes += values.len() + size_of::<(u64, Box<str>)>();
            self.values.insert(key, values.into());
        }
        self.count += 1;
        self.keep_to_limit();
    }

    fn keep_to_limit(&mut self) {
        if self.count > self.limit {
            self.sample_bits += 1;
            // The tables are rebuilt, since one that is full of deleted entries would grow and not
            // reuse them.
            for table in &mut self.tables {
                let entries = std::mem::take(table).into_iter();
                *table = entries
                    .filter(|(key, _)| key.leading_zeros() >= self.sample_bits)
                    .collect();
            }
            self.count = self.tables.iter().map(HashMap::len).sum();
        }
    }

    pub(super) fn finish(self) -> KeyCounts {
        let key_sample = 1 << self.sample_bits;
        let estimate = |flag, examples: &[Clash]| {
            let firsts = self.tables.iter().flat_map(HashMap::values);
            let sampled = firsts.filter(|first| first.path & flag != 0).count() as u64;
            // An example counts even if its key has since left the sample.
            (sampled * key_sample).max(examples.len() as u64)
        };
        KeyCounts {
            index: match self.index {
                Index::PerPartition => "per-partition",
                Index::Global { .. } => "global",
                Index::Bucket => "bucket",
            },
            distinct_keys: self.count as u64 * key_sample,
            keys_in_several_paths: estimate(MOVED, &self.moved),
            collapsed_keys: estimate(COLLAPSED, &self.collapsed),
            keys_in_several_input_partitions: estimate(SCATTERED, &self.scattered),
            keys_in_several_inputs: estimate(SHARED, &self.shared),
            key_sample,
            keys_in_several_paths_examples: self.moved,
            collapsed_keys_examples: self.collapsed,
            keys_in_several_input_partitions_examples: self.scattered,
            keys_in_several_inputs_examples: self.shared,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every key comes three times, and every tenth under a new path each time.
    fn census(keys: u32, limit: usize) -> KeyCounts {
        let mut census = KeyCensus::new(limit, Index::PerPartition);
        let paths = PathCensus::default();
        let mut inputs = Inputs::default();
        let line = inputs.add("line".to_owned());
        for (round, key) in (0..3).flat_map(|round| (0..keys).map(move |key| (round, key))) {
            let path = if key % 10 == 0 { round } else { 0 };
            let keys = Keys {
                record_key: key.to_string(),
                partition_path: path.to_string(),
                ..Keys::default()
            };
            census.note(&keys, &keys.record_key, line, &paths, &inputs);
            assert!(census.count <= limit);
        }
        census.finish()
    }

    #[test]
    fn counts_are_exact_up_to_the_limit() {
        let counts = census(1_000, 1_000);
        let numbers = (
            counts.distinct_keys,
            counts.keys_in_several_paths,
            counts.collapsed_keys,
        );
        assert_eq!((numbers, counts.key_sample), ((1_000, 100, 0), 1));
    }

    #[test]
    fn past_the_limit_whole_keys_are_sampled() {
        let counts = census(60_000, 20_000);
        assert_eq!(counts.key_sample, 4);
        assert!(
            counts.distinct_keys.abs_diff(60_000) < 2_000,
            "{}",
            counts.distinct_keys
        );
        assert!(
            counts.keys_in_several_paths.abs_diff(6_000) < 600,
            "{}",
            counts.keys_in_several_paths
        );
    }
}
